//! The man pages of the command and its subcommands.

use clap::{Command, CommandFactory};
use clap_mangen::Man;
use roff::{Roff, roman};

use crate::cli::arguments::Arguments;

const SEE_ALSO: &str =
    "ocl-audit(1), ocl-audit-policy(5), ocl-audit-overrides(5), ocl-audit-rules(7), lintian(1)";

/// Each page with its file name.
pub fn pages() -> Vec<(String, String)> {
    let mut main = Arguments::command().disable_help_subcommand(true);
    main.build();
    [&main].into_iter().chain(main.get_subcommands()).map(page).collect()
}

fn page(command: &Command) -> (String, String) {
    let without_closing_help = command.clone().after_long_help(None::<&str>).version(None::<&str>);
    let man =
        Man::new(without_closing_help).source("ocl-audit").manual("ocl-audit manual").date("\"\"");
    let mut text = Vec::new();
    man.render(&mut text).unwrap();
    // The closing help has unindented headings, each with lines that keep their layout.
    let mut closing = Roff::new();
    for section in command.get_after_long_help().unwrap().to_string().split("\n\n") {
        let (heading, body) = section.split_once(":\n").unwrap();
        closing.control("SH", [heading.to_uppercase().as_str()]).control("nf", []);
        for line in body.lines() {
            closing.text([roman(&line[2..])]);
        }
        closing.control("fi", []);
    }
    closing.control("SH", ["SEE ALSO"]).text([roman(SEE_ALSO)]);
    (man.get_filename(), String::from_utf8(text).unwrap() + &closing.to_roff())
}
