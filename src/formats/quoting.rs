//! Text as a word of a shell command.

use std::sync::LazyLock;

/// One word of a shell command, in printable ASCII. Other bytes come from `printf`, so that the
/// command still works after a report has escaped it.
pub fn quoted(word: &str) -> String {
    static RAW_BYTE: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
        regex::bytes::Regex::new(r"\\x([89a-f][0-9a-f])").expect("a valid pattern")
    });
    let bytes = RAW_BYTE.replace_all(word.as_bytes(), |found: &regex::bytes::Captures| {
        hex::decode(&found[1]).unwrap_or_default()
    });
    if !word.is_empty()
        && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(&byte))
    {
        return word.to_owned();
    }
    if bytes.iter().all(|byte| matches!(byte, b' '..=b'~')) {
        return format!("'{}'", word.replace('\'', r"'\''"));
    }
    let spelled = |&byte: &u8| match byte {
        b'/' | b'.' | b'_' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => {
            char::from(byte).to_string()
        }
        _ => format!("\\{byte:03o}"),
    };
    format!("\"$(printf '{}')\"", bytes.iter().map(spelled).collect::<String>())
}
