//! Which files of a package others rely on.

use crate::facts::{file_name, is_icd};
use crate::formats::references::includes::is_header;
use crate::policy::{Catalogue, List, Role};
use crate::resolve::is_named_for;
use crate::stack::Member;
use crate::system::search_paths::asked_for_as;

fn is_module(holder: &Member, path: &str) -> bool {
    holder.role.is_some() && [".bc", ".spv"].iter().any(|it| path.ends_with(it))
}

fn is_soname(holder: &Member, name: &str) -> bool {
    holder.binaries().iter().any(|it| it.elf.soname.as_deref() == Some(name))
}

/// Whether users of the package ask for the file by its name: an ICD, soname, library for the
/// linker, program, header, device module, CMake or pkg-config file, in a place where they look.
pub fn is_interface(holder: &Member, path: &str) -> bool {
    let name = file_name(path);
    is_module(holder, path)
        || (is_header(path) && path.contains("/include/"))
        || (asked_for_as(path).is_some()
            && !name.ends_with(".a")
            && (!name.contains(".so.") || is_soname(holder, name)))
}

/// Whether a new upstream release should still have the file. Single headers come and go, except
/// those that a driver compiles its kernels with. A library's package has no program but its helpers.
pub fn is_kept_by_upstream(holder: &Member, path: &str, catalogue: &Catalogue) -> bool {
    let has_own_soname = || {
        holder
            .binaries()
            .iter()
            .flat_map(|it| &it.elf.soname)
            .any(|it| is_named_for(holder.name(), it))
    };
    is_icd(path)
        || is_module(holder, path)
        || catalogue.patterns(List::InterfacePaths).matches(path)
        || (is_header(path) && holder.is(Role::Driver) && !holder.name().ends_with("-dev"))
        || holder.binary(path).is_some_and(|it| it.elf.is_library || has_own_soname())
        || (path.contains(".so.") && is_soname(holder, file_name(path)))
        || (path.ends_with(".so") && holder.name().ends_with("-dev"))
}
