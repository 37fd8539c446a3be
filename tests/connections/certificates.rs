use std::fs;
use std::process::Command;

use tempfile::TempDir;

const NEW_KEY: &str = "-nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1";

/// A directory of `NAME.crt` and `NAME.key` files, which starts with the authority `ca`.
pub(crate) struct Certificates(TempDir);

impl Certificates {
    pub(crate) fn new() -> Self {
        let certificates = Self(TempDir::new().unwrap());
        certificates.self_signed("ca", "authority");
        certificates
    }

    /// `openssl req -x509` marks its certificate as an authority's.
    pub(crate) fn self_signed(&self, name: &str, common_name: &str) {
        self.openssl(&format!("req -x509 {NEW_KEY} -subj /CN={common_name} -keyout {name}.key -out {name}.crt"));
    }

    /// Without extensions, OpenSSL before 3.2 writes a version 1 certificate.
    pub(crate) fn issue(&self, name: &str, common_name: &str, issuer: &str, extensions: &str) {
        self.openssl(&format!("req -new {NEW_KEY} -subj /CN={common_name} -keyout {name}.key -out {name}.csr"));
        let mut options = if issuer == name {
            format!("-signkey {name}.key")
        } else {
            format!("-CA {issuer}.crt -CAkey {issuer}.key -CAcreateserial")
        };
        if !extensions.is_empty() {
            fs::write(self.path("extensions"), extensions).unwrap();
            options += " -extfile extensions";
        }
        self.openssl(&format!("x509 -req -in {name}.csr -out {name}.crt {options}"));
    }

    pub(crate) fn path(&self, file: &str) -> String {
        self.0.path().join(file).display().to_string()
    }

    pub(crate) fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.path(file)).unwrap()
    }

    pub(crate) fn openssl(&self, arguments: &str) {
        let output = Command::new("openssl")
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .output()
            .expect("these tests need the openssl command");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
