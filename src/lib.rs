//! x
#![allow(dead_code)]
mod error;
mod formats;
mod limits;
mod scratch;
mod words;
