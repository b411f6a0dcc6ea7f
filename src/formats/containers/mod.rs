//! Files that hold other files. Each yields its parts, and knows nothing of what they are.

pub mod ar_archive;
pub mod compression;
pub mod offload_binary;
pub mod offload_bundle;
pub mod tarball;
pub mod zip_archive;

/// A range of bytes in a container, with the GPU or host that it is for.
pub struct Image {
    /// Such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-`.
    pub id: String,
    pub offset: u64,
    pub size: u64,
}

/// The images of an offload container, and the bytes that the container fills.
pub struct Images {
    pub images: Vec<Image>,
    pub size: u64,
}
