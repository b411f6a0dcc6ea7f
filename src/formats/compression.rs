//! The decompressors of deb(5), each with a bounded window.

use std::io::{self, BufRead, Read};

use liblzma::stream::{Action, Error as XzError, MtStreamBuilder, Status, Stream};

use crate::limits;

/// liblzma counts its own state against the limit, beside the window.
const XZ_MEMORY: u64 = limits::WINDOW.value() + (1 << 20);
/// Room for one of dpkg's 24 MiB blocks, with its input and window.
const XZ_MEMORY_PER_THREAD: u64 = 60 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    None,
    Gzip,
    Xz,
    Zstd,
    Bzip2,
    Lzma,
}

impl Compression {
    pub fn of_suffix(suffix: &str) -> Option<Self> {
        Some(match suffix {
            "" => Compression::None,
            ".gz" => Compression::Gzip,
            ".xz" => Compression::Xz,
            ".zst" => Compression::Zstd,
            ".bz2" => Compression::Bzip2,
            ".lzma" => Compression::Lzma,
            _ => return None,
        })
    }

    pub fn of_content(head: &[u8]) -> Self {
        match head {
            [0x1f, 0x8b, ..] => Compression::Gzip,
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Compression::Xz,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Compression::Zstd,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Compression::Bzip2,
            [0x5d, 0, 0, ..] => Compression::Lzma,
            _ => Compression::None,
        }
    }

    /// Checksums are verified when the decoder is read to its end.
    pub fn decoder<'a>(
        self,
        input: impl BufRead + 'a,
        threads: u32,
    ) -> io::Result<Box<dyn Read + 'a>> {
        Ok(match self {
            Compression::None => Box::new(input),
            Compression::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Compression::Xz => Box::new(Lzma { stream: Some(xz_stream(threads)?), input, threads }),
            Compression::Lzma => Box::new(Lzma {
                stream: Some(Stream::new_lzma_decoder(XZ_MEMORY)?),
                input,
                threads,
            }),
            Compression::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(input)?;
                decoder.window_log_max(limits::WINDOW.value().ilog2())?;
                Box::new(Zstd(decoder))
            }
        })
    }
}

fn xz_stream(threads: u32) -> Result<Stream, XzError> {
    if threads <= 1 {
        return Stream::new_stream_decoder(XZ_MEMORY, 0);
    }
    MtStreamBuilder::new()
        .threads(threads)
        .memlimit_threading(u64::from(threads) * XZ_MEMORY_PER_THREAD)
        .memlimit_stop(XZ_MEMORY)
        .decoder()
}

/// liblzma's own reader cannot combine threads with concatenated streams.
struct Lzma<R> {
    /// `None` between streams.
    stream: Option<Stream>,
    input: R,
    threads: u32,
}

impl<R: BufRead> Read for Lzma<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let input = self.input.fill_buf()?;
            let Some(stream) = &mut self.stream else {
                match input.iter().take_while(|&&byte| byte == 0).count() {
                    0 if input.is_empty() => break,
                    0 => self.stream = Some(xz_stream(self.threads)?),
                    padding => self.input.consume(padding),
                }
                continue;
            };
            let (taken, given) = (stream.total_in(), stream.total_out());
            let action = if input.is_empty() { Action::Finish } else { Action::Run };
            let status = stream.process(input, buffer, action).map_err(describe_xz_error)?;
            self.input.consume((stream.total_in() - taken) as usize);
            let length = (stream.total_out() - given) as usize;
            match status {
                Status::StreamEnd => self.stream = None,
                Status::MemNeeded => return Err(io::Error::other("compressed data is cut short")),
                Status::Ok | Status::GetCheck => {}
            }
            if length > 0 {
                return Ok(length);
            }
        }
        Ok(0)
    }
}

fn describe_xz_error(error: XzError) -> io::Error {
    match error {
        XzError::MemLimit => limits::WINDOW.into(),
        _ => io::Error::other(format!("compressed data is damaged ({error})")),
    }
}

/// Gives zstd's refusal of a window the name of our limit.
struct Zstd<R>(R);

impl<R: Read> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|error| {
            if error.to_string().contains("too much memory") {
                limits::WINDOW.into()
            } else {
                error
            }
        })
    }
}
