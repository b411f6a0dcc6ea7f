//! Facts that `inspect --format json` saved.

use std::path::Path;

use serde::Deserialize;

use crate::error::{Error, InFile};
use crate::facts::Inventory;
use crate::limits;

pub const SCHEMA: u32 = 1;
pub const KIND: &str = "inspect";

#[derive(Deserialize)]
struct Header {
    #[serde(default)]
    schema: serde_json::Value,
    kind: String,
}

#[derive(Deserialize)]
struct Document {
    facts: Inventory,
}

/// `None` for JSON that is not from `inspect`.
pub fn read(path: &Path) -> Result<Option<Inventory>, Error> {
    let bytes = limits::SAVED_FACTS.read_file(path).in_file(path)?;
    parse(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes)).in_file(path)
}

pub fn parse(json: &[u8]) -> Result<Option<Inventory>, String> {
    let damaged = |cause| format!("damaged JSON: {cause}");
    let header: Header = match serde_json::from_slice(json) {
        Ok(header) => header,
        // Saved facts that are empty or cut short must not be passed over as someone else's JSON.
        Err(cause) if !cause.is_data() => return Err(damaged(cause)),
        Err(_) => return Ok(None),
    };
    if header.kind != KIND {
        return Ok(None);
    }
    if header.schema != SCHEMA {
        return Err(format!(
            "schema {} is unknown to this release; expected {SCHEMA}",
            header.schema
        ));
    }
    let Document { facts } = serde_json::from_slice(json).map_err(damaged)?;
    match facts.subjects.iter().find(|package| !package.is_read()) {
        Some(package) => Err(format!("damaged JSON: {} has no contents", package.name)),
        None => Ok(Some(facts)),
    }
}
