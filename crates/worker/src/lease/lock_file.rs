//! A file that a worker holds locked for life, so that its neighbours can prove its death.
//!
//! Only the kernel lets go of that lock early, and only once every thread of the process is gone. A frozen process keeps it,
//! and so does one that has lost its connections. Whatever else a neighbour finds, the lease decides.

use std::{
    fs::{self, File, Metadata},
    hash::{BuildHasher, RandomState},
    io,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use evenkeel_core::engine::LockIdentity;

/// It outlasts a container's restart within its pod.
const SHARED_MEMORY: &str = "/dev/shm";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";
const PREFIX: &str = "evenkeel-worker-";
/// No lease outlasts this, so a file that nobody has touched for so long is of no use as proof.
const USEFUL_FOR: Duration = Duration::from_secs(2 * 60 * 60);

pub(crate) struct LockFile {
    pub(crate) identity: LockIdentity,
    directory: PathBuf,
    file: File,
}

impl LockFile {
    /// `None` if there is no place for it.
    pub(crate) fn create(directory: Option<&Path>) -> Option<Self> {
        match directory {
            Some(directory) => Self::create_in(directory)
                .inspect_err(|error| {
                    tracing::warn!(?directory, %error, "cannot hold a lock file, so only its lease tells of this worker's crash");
                })
                .ok(),
            None => Self::create_in(Path::new(SHARED_MEMORY)).or_else(|_| Self::create_in(&std::env::temp_dir())).ok(),
        }
    }

    fn create_in(directory: &Path) -> io::Result<Self> {
        let boot = fs::read_to_string(BOOT_ID)?.trim().to_owned();
        let (directory, token) = (std::path::absolute(directory)?, RandomState::new().hash_one(SystemTime::now()));
        let file = File::create_new(path(&directory, token))?;
        let (device, inode) = device_and_inode(&file.metadata()?).ok_or(io::ErrorKind::Unsupported)?;
        let lock = Self { identity: LockIdentity { boot, token, device, inode }, directory, file };
        lock.file.lock()?;
        // Some file systems accept a lock and ignore it.
        if lock.proves_death_of(&lock.identity) {
            return Err(io::ErrorKind::Unsupported.into());
        }
        lock.remove_useless_files();
        Ok(lock)
    }

    /// Whether this process sees the very file that the other has registered.
    pub(crate) fn can_watch(&self, other: &LockIdentity) -> bool {
        other.boot == self.identity.boot && is_file_of(other, fs::symlink_metadata(path(&self.directory, other.token)))
    }

    pub(crate) fn proves_death_of(&self, other: &LockIdentity) -> bool {
        let is_unlocked = |file: File| is_file_of(other, file.metadata()) && file.try_lock_shared().is_ok();
        // The last look is for a worker that has removed its file and let go, while its process lives on.
        self.can_watch(other)
            && File::open(path(&self.directory, other.token)).is_ok_and(is_unlocked)
            && self.can_watch(other)
    }

    /// Keeps the file from being taken for litter, by other workers after this one's death, or by the system.
    pub(crate) fn touch(&self) {
        let _ = self.file.set_modified(SystemTime::now());
    }

    /// A prover leaves the file where it is, since workers of other installations may need it too.
    fn remove_useless_files(&self) {
        let is_old = |file: Metadata| {
            file.is_file() && file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > USEFUL_FOR))
        };
        for entry in fs::read_dir(&self.directory).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.metadata().is_ok_and(is_old)
                && File::open(entry.path()).is_ok_and(|file| file.try_lock_shared().is_ok())
            {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        let _ = fs::remove_file(path(&self.directory, self.identity.token));
    }
}

fn path(directory: &Path, token: u64) -> PathBuf {
    directory.join(format!("{PREFIX}{token:016x}"))
}

fn is_file_of(owner: &LockIdentity, file: io::Result<Metadata>) -> bool {
    file.is_ok_and(|file| file.is_file() && device_and_inode(&file) == Some((owner.device, owner.inode)))
}

#[cfg(unix)]
fn device_and_inode(file: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

#[cfg(not(unix))]
fn device_and_inode(_: &Metadata) -> Option<(u64, u64)> {
    None
}
