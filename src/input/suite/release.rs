//! What a suite's Release file says of its date and its indexes.

use super::apt::Target;
use crate::formats::packaging::architecture::ALL;

#[derive(Clone, Default)]
pub struct Release {
    pub date: Option<String>,
    pub architectures: Vec<String>,
    /// Each index with its SHA-256.
    indexes: Vec<(String, String)>,
}

impl Release {
    /// apt has verified the text.
    pub fn parse(text: &str) -> Self {
        let sums = text
            .lines()
            .skip_while(|line| line.trim_end() != "SHA256:")
            .skip(1)
            .take_while(|line| line.starts_with(' '));
        let index = |line: &str| {
            let mut words = line.split_whitespace();
            let sum = words.next()?.to_owned();
            Some((words.next_back()?.to_owned(), sum))
        };
        let field = |name| text.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        Release {
            date: field("Date:").map(str::to_owned),
            architectures: field("Architectures:")
                .unwrap_or_default()
                .split_whitespace()
                .filter(|it| *it != ALL)
                .map(str::to_owned)
                .collect(),
            indexes: sums.filter_map(index).collect(),
        }
    }

    /// Where the suite keeps its Contents, with their checksums.
    pub fn contents_of(
        &self,
        components: &[String],
        architecture: &str,
    ) -> Option<(Target, Vec<String>)> {
        let places = [(Target::Contents, components), (Target::SuiteContents, &[String::new()])];
        places.into_iter().find_map(|(target, directories)| {
            let [own, all] = [architecture, ALL]
                .map(|it| self.checksums(directories, &format!("Contents-{it}")));
            (!own.is_empty()).then(|| (target, [own, all].concat()))
        })
    }

    pub fn sources_of(&self, components: &[String]) -> Vec<String> {
        self.checksums(components, "source/Sources")
    }

    /// Those of an index in each directory, whatever its compression.
    fn checksums(&self, directories: &[String], name: &str) -> Vec<String> {
        let paths = Vec::from_iter(directories.iter().map(|it| format!("{it}/{name}")));
        let is_it = |path: &str| {
            paths.iter().any(|it| path.split('.').next() == Some(it.trim_start_matches('/')))
        };
        self.indexes
            .iter()
            .filter(|(path, _)| is_it(path) && !path.contains(".diff/"))
            .map(|(_, sum)| sum.clone())
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contents_are_those_of_the_components_or_else_of_the_suite() {
        let found = |indexes: &str| {
            let release = Release::parse(&format!("SHA256:\n{indexes}"));
            let contents = release.contents_of(&["main".to_owned()], "amd64");
            contents.map(|(target, sums)| (target, sums.concat()))
        };
        let ubuntu = " a 1 Contents-amd64.gz\n b 1 Contents-i386.gz\n";
        assert_eq!(found(ubuntu), Some((Target::SuiteContents, "a".to_owned())));
        let both = format!("{ubuntu} c 1 main/Contents-amd64.gz\n d 1 main/Contents-all.gz\n");
        assert_eq!(found(&both), Some((Target::Contents, "cd".to_owned())));
        assert_eq!(found(" a 1 contrib/Contents-amd64.gz\n b 1 Contents-all.gz\n"), None);
    }
}
