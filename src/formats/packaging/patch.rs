//! Unified diffs of several files, as `patch -p1` takes them.

use crate::formats::containers::tarball::{normalise, path_text};
use crate::formats::{ReadError, Result, lossy};

/// Each file's path without its first directory, and its hunks.
pub fn files(diff: &[u8]) -> Vec<(String, Vec<u8>)> {
    let mut files: Vec<(String, Vec<u8>)> = Vec::new();
    let mut lines = diff.split_inclusive(|&byte| byte == b'\n');
    while let Some(line) = lines.next() {
        let mut ahead = lines.clone();
        if line.starts_with(b"--- ")
            && let Some(name) = ahead.next().and_then(|line| line.strip_prefix(b"+++ "))
            && ahead.next().is_some_and(|line| line.starts_with(b"@@ "))
        {
            let name = path_text(name);
            let name = name.split('\t').next().unwrap_or_default().trim_end();
            files.push((normalise(name.split_once('/').map_or(name, |it| it.1)), Vec::new()));
            lines.next();
        } else if let Some((_, hunks)) = files.last_mut()
            && line.first().is_some_and(|first| b"@ +-\n".contains(first))
        {
            hunks.extend(line);
        }
    }
    files
}

pub fn creates_file(hunks: &[u8]) -> bool {
    hunks.starts_with(b"@@ -0,0 ")
}

/// Each hunk must fit at the line that it names, as those that dpkg-source writes do.
pub fn apply(hunks: &[u8], original: &[u8]) -> Result<Vec<u8>> {
    apply_exactly(hunks, original).ok_or_else(|| ReadError::invalid("the diff does not apply"))
}

fn apply_exactly(hunks: &[u8], original: &[u8]) -> Option<Vec<u8>> {
    let (mut old, mut position) = (lines_of(original), 0);
    let (mut patch, mut new) = (lines_of(hunks), Vec::new());
    while let Some(header) = patch.next() {
        let header = lossy(header);
        let (before, after) = header.strip_prefix("@@ -")?.split_once(" +")?;
        let (start, mut old_left) = range(before)?;
        let (_, mut new_left) = range(after.split(' ').next()?)?;
        // An empty range names the line before it.
        let unchanged = start.checked_sub(usize::from(old_left > 0))?.checked_sub(position)?;
        for _ in 0..unchanged {
            new.push(old.next()?);
        }
        position = (position + unchanged).checked_add(old_left)?;
        while old_left > 0 || new_left > 0 {
            let (sign, text) = patch.next()?.split_first().unwrap_or((&b' ', &[]));
            if *sign != b'+' {
                old_left = old_left.checked_sub(1)?;
                old.next().filter(|line| *line == text && b" -".contains(sign))?;
            }
            if *sign != b'-' {
                new_left = new_left.checked_sub(1)?;
                new.push(text);
            }
        }
    }
    new.extend(old);
    Some(new.join(&b'\n'))
}

fn lines_of(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line))
}

/// The start and length in `START,LENGTH` or `START`.
fn range(text: &str) -> Option<(usize, usize)> {
    let (start, length) = text.split_once(',').unwrap_or((text, "1"));
    Some((start.parse().ok()?, length.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_apply_at_their_lines_or_not_at_all() {
        let diff =
            b"--- a/x\t2018\n+++ b/x\t2018\n@@ -1,0 +2 @@\n+new\n@@ -3,2 +4,2 @@ f\n c\n-d\n\
            \\ No newline at end of file\n+e\n";
        let [(path, hunks)] = files(diff).try_into().unwrap();
        assert_eq!(path, "x");
        assert_eq!(apply(&hunks, b"a\nb\nc\nd").unwrap(), b"a\nnew\nb\nc\ne");
        assert!(apply(&hunks, b"a\nc\nd\n").is_err());
        assert!(apply(&hunks[..hunks.len() - 3], b"a\nb\nc\nd").is_err());
    }
}
