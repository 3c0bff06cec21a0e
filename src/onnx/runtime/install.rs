//! Installing libraries from pinned wheels into the user's cache folder.
//!
//! The user's own pip does the download, since it knows their index, proxy and certificates. It checks the wheel's hash
//! and runs nothing from it.

use std::env::consts::{ARCH, OS};
use std::error::Error;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::device::Device;
use super::error::RuntimeError;
use crate::store::{Draft, Store};

/// Whether a missing library may be downloaded, and whom to tell.
#[derive(Clone, Copy)]
pub(super) struct Installer<'a> {
    pub may_install: bool,
    pub report: &'a dyn Fn(&str),
}

/// One build of a package, and the libraries that we take from it.
pub(super) struct Wheel {
    package: &'static str,
    version: &'static str,
    platform: &'static str,
    sha256: &'static str,
    megabytes: u32,
    pub libraries: &'static [&'static str],
}

const LINUX_X86: Wheel = Wheel {
    package: "onnxruntime",
    version: "1.32.0",
    platform: "manylinux_2_28_x86_64",
    sha256: "5a34fc4dfeb5a7b4a74c95dcba1e773d722abda720b474edf1b0c419dc6d163d",
    megabytes: 28,
    libraries: &["libonnxruntime.so.1.32.0"],
};

const LINUX_ARM: Wheel = Wheel {
    platform: "manylinux_2_28_aarch64",
    sha256: "2303372a85299b6757b0e11e1cbf13e410ddf7e10c37f4b37e99d1c90e7daf7c",
    megabytes: 23,
    ..LINUX_X86
};

const MACOS_ARM: Wheel = Wheel {
    platform: "macosx_14_0_arm64",
    sha256: "366b9e53d07812cc5c92822cecf7563b76a8a0f32ba3bb8dd232a206ac3bcb6c",
    megabytes: 23,
    libraries: &["libonnxruntime.1.32.0.dylib"],
    ..LINUX_X86
};

const LINUX_CUDA: Wheel = Wheel {
    package: "onnxruntime-gpu",
    sha256: "04d62a0c3df806ece84aa0021b5a5fa7f0ec4a677e96703fb6d7b64c49f12580",
    megabytes: 251,
    libraries: &["libonnxruntime.so.1.32.0", "libonnxruntime_providers_shared.so", "libonnxruntime_providers_cuda.so"],
    ..LINUX_X86
};

/// What the CUDA provider links beside the driver, each after those that it needs.
pub(super) const CUDA_LIBRARIES: &[Wheel] = &[
    Wheel {
        package: "nvidia-cuda-runtime",
        version: "13.2.86",
        platform: "manylinux_2_17_x86_64",
        sha256: "3498247680dfddce31bad102af7e3e26fc795342a3cac64722bb0fa95e7f60f0",
        megabytes: 2,
        libraries: &["libcudart.so.13"],
    },
    Wheel {
        package: "nvidia-cublas",
        version: "13.4.3.11",
        platform: "manylinux_2_27_x86_64",
        sha256: "56682374ec2a1c386b20308a834ebb346c438db29db143e6e75b70b1b0009eea",
        megabytes: 405,
        libraries: &["libcublasLt.so.13", "libcublas.so.13"],
    },
    Wheel {
        package: "nvidia-curand",
        version: "10.4.5.76",
        platform: "manylinux_2_27_x86_64",
        sha256: "7a1dc0a6779b2a2f16822b420f36b2c6b1e67efb9f498af913cd21a8acfda16b",
        megabytes: 77,
        libraries: &["libcurand.so.10"],
    },
];

/// The ways that pip is commonly started.
const PIPS: [&[&str]; 4] = [&["python3", "-m", "pip"], &["python", "-m", "pip"], &["pip3"], &["pip"]];

/// The build of ONNX Runtime for this machine and `device`.
pub(super) fn onnx_runtime(device: Device) -> Result<&'static Wheel, RuntimeError> {
    match (OS, ARCH, device) {
        ("linux", "x86_64", Device::Cpu) => Ok(&LINUX_X86),
        ("linux", "x86_64", Device::Cuda) => Ok(&LINUX_CUDA),
        ("linux", "aarch64", Device::Cpu) => Ok(&LINUX_ARM),
        ("macos", "aarch64", Device::Cpu) => Ok(&MACOS_ARM),
        _ => Err(RuntimeError::Install {
            package: "ONNX Runtime".into(),
            cause: format!("no build is pinned for {device} on {OS} {ARCH}"),
        }),
    }
}

impl Wheel {
    /// The folder of the wheel's libraries, which are downloaded unless they are there.
    pub fn install(&self, installer: Installer) -> Result<PathBuf, RuntimeError> {
        let package = format!("{} {}", self.package, self.version);
        let failed = |cause: String| RuntimeError::Install { package: package.clone(), cause };
        let cache = crate::cache::folder().map_err(|cause| failed(cause.into()))?;
        let folder = cache.join(format!("{}-{}-{}", self.package, self.version, self.platform));
        if !self.is_in(&folder) {
            if !installer.may_install {
                return Err(RuntimeError::NotInstalled(package));
            }
            (installer.report)(&format!(
                "installing {package} into {} ({} MB, once)",
                folder.display(),
                self.megabytes
            ));
            self.fill(&folder).map_err(|cause| failed(cause.to_string()))?;
        }
        Ok(folder)
    }

    fn is_in(&self, folder: &Path) -> bool {
        self.libraries.iter().all(|name| folder.join(name).is_file())
    }

    /// Each library appears whole, so an interrupted or concurrent installation does no harm.
    fn fill(&self, folder: &Path) -> Result<(), Box<dyn Error>> {
        let unwritable = |error| format!("cannot write in {}: {error}; set XDG_CACHE_HOME", folder.display());
        let store = Store::new(folder);
        // Another process that has the lock is downloading the same wheel.
        let _lock = loop {
            match store.lock().map_err(unwritable)? {
                Some(lock) => break lock,
                None => std::thread::sleep(Duration::from_millis(100)),
            }
        };
        if self.is_in(folder) {
            return Ok(());
        }
        let staging = tempfile::tempdir_in(folder).map_err(unwritable)?;
        let mut wheel = zip::ZipArchive::new(File::open(self.download(staging.path())?)?)?;
        for place in 0..wheel.len() {
            let mut member = wheel.by_index(place)?;
            let path = member.enclosed_name().unwrap_or_default();
            if let Some(name) = self.libraries.iter().find(|name| path.ends_with(name)) {
                let mut library = Draft::create(&store.path(name))?;
                io::copy(&mut member, &mut library)?;
                library.replace()?;
            }
        }
        Ok(())
    }

    /// Downloads the wheel into `staging`, and gives its path.
    fn download(&self, staging: &Path) -> Result<PathBuf, Box<dyn Error>> {
        // Starting in the empty folder keeps Python from importing a `pip.py` that lies in the user's.
        let start = |words: &[&str]| {
            let mut command = Command::new(words[0]);
            command.args(&words[1..]).current_dir(staging).stdin(Stdio::null());
            command
        };
        let works = |pip: &&[&str]| start(pip).arg("--version").output().is_ok_and(|output| output.status.success());
        let pip = PIPS.into_iter().find(works).ok_or("pip was not found")?;
        let requirement = format!("{}=={} --hash=sha256:{}\n", self.package, self.version, self.sha256);
        fs::write(staging.join("requirements.txt"), requirement)?;
        let output = start(pip)
            .args(["download", "--requirement", "requirements.txt", "--require-hashes", "--dest", "wheel"])
            .args(["--no-deps", "--only-binary", ":all:", "--platform", self.platform])
            // The libraries need no Python. Naming a version makes every pip choose the same file.
            .args(["--python-version", "3.11", "--implementation", "cp", "--abi", "cp311"])
            .args(["--no-input", "--disable-pip-version-check", "--retries", "2", "--quiet"])
            .output()?;
        if !output.status.success() {
            return Err(format!("pip failed:\n{}", String::from_utf8_lossy(&output.stderr).trim()).into());
        }
        Ok(fs::read_dir(staging.join("wheel"))?.next().ok_or("pip saved no file")??.path())
    }
}
