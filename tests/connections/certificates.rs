use std::fs;
use std::os::unix::fs::PermissionsExt;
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
            self.write("extensions", extensions);
            options += " -extfile extensions";
        }
        self.openssl(&format!("x509 -req -in {name}.csr -out {name}.crt {options}"));
    }

    /// Runs `openssl ca` as this authority, which remembers what it has revoked.
    pub(crate) fn as_authority(&self, name: &str, arguments: &str) {
        let config =
            format!("[ca]\ndefault_ca=a\n[a]\ndatabase={name}.index\nserial={name}.srl\npolicy=p\n[p]\nCN=supplied");
        self.write("config", config + "\n[version2]\nauthorityKeyIdentifier=keyid");
        fs::File::options().append(true).create(true).open(self.path(&format!("{name}.index"))).unwrap();
        self.openssl(&format!("ca -batch -config config -cert {name}.crt -keyfile {name}.key -md sha256 {arguments}"));
    }

    /// Only its owner may read the file, as libpq demands of keys and passwords.
    pub(crate) fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        let path = self.0.path().join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o600)).unwrap();
    }

    pub(crate) fn join(&self, file: &str, parts: &[&str]) {
        self.write(file, parts.iter().flat_map(|part| self.read(part)).collect::<Vec<_>>());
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
