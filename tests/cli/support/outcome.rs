//! What a run printed, and assertions on it.

use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use super::Sandbox;

static PROGRESS: LazyLock<regex::Regex> = LazyLock::new(|| {
    regex::Regex::new(r"(?m)^[A-Z]\w+ing .*(\.\.\.| left| of [\d.]+( [kMG]B)?)\n").unwrap()
});

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    /// Without the lines of progress, which a slow machine adds.
    pub stderr: String,
    /// Set if the run can be repeated with damaged inputs.
    pub case: Option<super::damage::Case>,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Outcome {
            status: output.status.code(),
            stdout: text(output.stdout),
            stderr: PROGRESS.replace_all(&text(output.stderr), "").into_owned(),
            case: None,
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON: {self:?}"))
    }

    /// One field of each item in a list of the JSON.
    pub fn each(&self, list: &str, field: &str) -> Vec<Value> {
        self.json()[list].as_array().unwrap().iter().map(|item| item[field].clone()).collect()
    }

    #[track_caller]
    pub fn exits(&self, status: i32) -> &Self {
        assert_eq!(self.status, Some(status), "{}{}", self.stdout, self.stderr);
        self
    }

    /// All findings that are not overridden, each as `rule package`, and no refused input.
    #[track_caller]
    pub fn finds(&self, expected: &[&str]) -> &Self {
        let json = self.json();
        let live = json["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["overridden"] == false);
        let found: Vec<String> = live
            .map(|finding| format!("{} {}", finding["rule"], finding["package"]).replace('"', ""))
            .collect();
        assert_eq!(found, expected, "{:#}", json["findings"]);
        self.guard(|finding| finding["overridden"] == false);
        assert_eq!(self.stderr, "");
        self
    }

    #[track_caller]
    pub fn is_clean(&self) -> &Self {
        self.finds(&[]).exits(0)
    }

    /// The rule ran to its end, and neither fired nor was unchecked.
    #[track_caller]
    pub fn is_quiet_on(&self, rule: &str) -> &Self {
        static RULES: LazyLock<String> = LazyLock::new(|| Sandbox::new().run("explain").stdout);
        assert!(RULES.split_whitespace().any(|word| word == rule), "no such rule: {rule}");
        assert_eq!(self.stderr, "");
        for list in ["findings", "unchecked"] {
            assert!(!self.each(list, "rule").contains(&rule.into()), "{:#}", self.json()[list]);
        }
        self
    }

    /// The rule's only finding has this level.
    #[track_caller]
    pub fn fires(&self, rule: &str, severity: &str) -> &Self {
        let json = self.json();
        let of_rule = json["findings"].as_array().unwrap().iter().filter(|it| it["rule"] == rule);
        assert_eq!(
            Vec::from_iter(of_rule.map(|it| &it["severity"])),
            [severity],
            "{:#}{:#}",
            json["findings"],
            json["unchecked"]
        );
        self.guard(|finding| finding["rule"] == rule);
        self
    }

    #[track_caller]
    fn guard(&self, is_wanted: impl Fn(&Value) -> bool) {
        let Some(case) = &self.case else { return };
        for finding in self.json()["findings"].as_array().unwrap().iter().filter(|it| is_wanted(it))
        {
            case.guards(finding, self.json()["unchecked"].as_array().unwrap());
        }
    }

    /// What each finding of the rule says of `new`.
    pub fn novelty(&self, rule: &str) -> Vec<Option<bool>> {
        let pairs = self.each("findings", "rule").into_iter().zip(self.each("findings", "new"));
        pairs.filter(|(id, _)| id == rule).map(|(_, new)| new.as_bool()).collect()
    }

    /// No finding, and nothing left unchecked.
    #[track_caller]
    pub fn passes(&self) -> &Self {
        assert_eq!(self.json()["unchecked"], serde_json::json!([]));
        self.is_clean()
    }

    #[track_caller]
    pub fn leaves_unchecked(&self, rule: &str, part_of_reason: &str) -> &Self {
        let unchecked = &self.json()["unchecked"];
        let is_it = |item: &Value| {
            item["rule"] == rule && item["reason"].as_str().unwrap().contains(part_of_reason)
        };
        assert!(unchecked.as_array().unwrap().iter().any(is_it), "{unchecked:#}");
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} in {}{}", self.stdout, self.stderr);
        self
    }

    /// Status 1, and one line that has each of `parts`.
    #[track_caller]
    pub fn refuses(&self, parts: &[&str]) -> &Self {
        assert_eq!(self.stderr.lines().count(), 1, "{self:?}");
        assert!(
            parts.iter().all(|part| self.stderr.contains(part)),
            "no {parts:?} in {}",
            self.stderr
        );
        self.exits(1)
    }
}
