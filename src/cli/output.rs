//! Standard output and report files.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;
use std::{env, fs};

use super::arguments::Output;
use super::formats::Offer;
use crate::engine::Gate;
use crate::error::{Error, InFile};
use crate::formats::lossy;
use crate::report::{Format, Run, Style, TOOL};
use crate::scratch;

/// Narrower text no longer holds a label beside its value.
const NARROWEST: usize = 40;

pub struct Console {
    pub style: Style,
    command: String,
    home: Option<String>,
}

impl Console {
    pub fn new(is_verbose: bool) -> Self {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
        let colour = io::stdout().is_terminal()
            && !is_set("NO_COLOR")
            && env::var_os("TERM").is_none_or(|name| name != "dumb");
        let columns = terminal_size::terminal_size_of(io::stdout())
            .map(|(width, _)| usize::from(width.0).max(NARROWEST));
        let arguments =
            env::args_os().skip(1).map(|argument| as_typed(&lossy(argument.as_encoded_bytes())));
        Console {
            style: Style {
                colour,
                is_verbose,
                width: columns.unwrap_or(Style::PIPE.width),
                ..Style::PIPE
            },
            command: crate::phrases::joined([TOOL.to_owned()].into_iter().chain(arguments), " "),
            home: env::var("HOME").ok(),
        }
    }

    /// Tries every destination, and then gives the first failure.
    pub fn emit<O: Offer>(
        &self,
        output: &Output<O>,
        render: impl Fn(Format, Run, &mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let run = |style| Run {
            command: &self.command,
            home: self.home.as_deref(),
            gate: Gate::default(),
            style,
        };
        let files = output.report.iter().map(|(format, path)| {
            write_report(path, |out| {
                render(
                    *format,
                    run(Style { is_verbose: self.style.is_verbose, ..Style::PIPE }),
                    out,
                )
            })
            .in_file(path)
        });
        let results: Vec<_> = files.collect();
        let printed = print_with(|out| render(output.format, run(self.style), out));
        results.into_iter().chain([printed]).collect()
    }
}

/// Quoted only where a shell needs it, which `=` and `,` do not.
fn as_typed(argument: &str) -> String {
    let is_bare = !argument.is_empty()
        && argument.chars().all(|c| c.is_ascii_alphanumeric() || "%+,-./:=@_".contains(c));
    if is_bare {
        argument.to_owned()
    } else {
        shlex::try_quote(argument).unwrap_or_default().into_owned()
    }
}

pub fn print(text: &str) -> Result<(), Error> {
    print_with(|out| out.write_all(text.as_bytes()))
}

/// A reader that has gone away, such as `head`, wants no more and no complaint.
fn print_with(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new("standard output", cause))
        }
        _ => Ok(()),
    }
}

fn write_report(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    // A pipe, a device or /dev/stdout must be written to, not replaced.
    if path.parent().is_some_and(|directory| directory == "/dev" || directory == "/dev/fd")
        || path.metadata().is_ok_and(|metadata| !metadata.is_file())
    {
        let mut stream = BufWriter::new(fs::File::options().append(true).open(path)?);
        return write(&mut stream).and_then(|()| stream.flush());
    }
    scratch::write_atomically(&real_path, write)
}
