//! Splits the lines that a build hands to the shell.

const SEPARATORS: &[&str] = &[";", "&", "|"];
const SHELLS: &[&str] = &["sh", "bash", "dash"];
const DEEPEST_SHELL: usize = 4;

/// Lines in logs are not always quoted well, and then split at spaces.
pub fn words(line: &str) -> Vec<String> {
    // To shlex a word that starts with `#` opens a comment, as in the `#12 0.5` of a log prefix.
    shlex::split(line.replace(" #", " \\#").trim_start_matches('#'))
        .unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect())
}

/// Calls `visit` with the words of each simple command, those inside `sh -c` too.
pub fn for_each_command(line: &str, visit: &mut impl FnMut(&[String])) {
    walk(line, DEEPEST_SHELL, visit);
}

fn walk(line: &str, depth: usize, visit: &mut impl FnMut(&[String])) {
    let is_shell = |word: &String| SHELLS.contains(&word.rsplit('/').next().unwrap_or(word));
    for command in words(&operators_apart(line)).split(|word| SEPARATORS.contains(&word.as_str())) {
        let mut after_shell = command.iter().skip_while(|word| !is_shell(word));
        let script = after_shell
            .find(|word| word.starts_with('-') && word.ends_with('c'))
            .and_then(|_| after_shell.next());
        match script.filter(|script| depth > 0 && script.contains(' ')) {
            Some(script) => walk(script, depth - 1, visit),
            None => visit(command),
        }
    }
}

/// Makes each separator outside quotes a word of its own, and drops parentheses.
fn operators_apart(line: &str) -> String {
    let mut is_bare = bare_characters();
    let mut apart = String::with_capacity(line.len());
    for character in line.chars() {
        match (is_bare(character), character) {
            (true, ';' | '&' | '|') => apart.extend([' ', character, ' ']),
            (true, '(' | ')') => apart.push(' '),
            _ => apart.push(character),
        }
    }
    apart
}

/// Is given each character of a line in turn, and tells if it is neither quoted nor escaped.
pub fn bare_characters() -> impl FnMut(char) -> bool {
    let (mut quote, mut is_escaped) = (None, false);
    move |character| {
        match (quote, character) {
            _ if std::mem::take(&mut is_escaped) => {}
            (None | Some('"'), '\\') => is_escaped = true,
            (None, '"' | '\'') => quote = Some(character),
            (None, _) => return true,
            (Some(open), _) if open == character => quote = None,
            _ => {}
        }
        false
    }
}
