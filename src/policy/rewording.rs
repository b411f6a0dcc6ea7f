//! The migration of override patterns that were written for an earlier message of a declared rule.
//! A built-in rule gives its former messages itself.

use wildmatch::WildMatch;

use super::Policy;

/// What a known issue said, in place of its one message.
const KNOWN_ISSUES: [(&str, &str); 4] = [
    ("pocl-armhf-llvm-crash", "pocl on armhf with LLVM 10 or 11"),
    (
        "pocl-cuda-llvm-crash",
        "pocl with LLVM 10 or 11 that ships its CUDA device or an nvptx kernel library",
    ),
    (
        "pocl-debug-passes-crash",
        "pocl before 7 that reads `POCL_DEBUG_LLVM_PASSES`, unless its libLLVM is known to be built with assertions",
    ),
    ("clover-llvm39-crash", "Mesa's Clover with LLVM 3.9"),
];

/// `pattern`, and what it means in today's words.
pub fn migrate(rule: &str, pattern: String, policy: &Policy) -> Vec<String> {
    let mut all = vec![pattern.clone()];
    let Some(declared) = policy.rules.iter().find(|it| it.id == rule) else { return all };
    let message = declared.message.as_ref().unwrap_or(&declared.summary);
    let of_policy = policy.former_messages.iter().map(|(id, text)| (id.as_str(), text.as_str()));
    for (_, former) in of_policy.chain(KNOWN_ISSUES).filter(|(id, _)| *id == rule) {
        // The message may be followed by a path, and a `*` may stand for a part of both.
        let ends = pattern.match_indices(" [").map(|(at, _)| (at, at));
        let ends = ends.chain(pattern.match_indices('*').map(|(at, _)| (at + 1, at)));
        for (head, tail) in ends.take(16).chain([(pattern.len(), pattern.len())]) {
            if WildMatch::new(&pattern[..head]).matches(former) {
                all.push(format!("{message}{}", &pattern[tail..]));
            }
        }
    }
    all
}
