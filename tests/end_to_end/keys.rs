//! Certificates and keys in a temporary folder.

use crate::support::calls::Stub;
use crate::support::process::Worker;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Error, Identity};

/// An authority, with a certificate for the worker and one for a client.
pub struct Keys(tempfile::TempDir);

impl Keys {
    pub fn new() -> Self {
        let keys = Self(tempfile::tempdir().unwrap());
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        keys.write("ca.pem", &authority.pem());
        for name in ["worker", "client"] {
            let key = KeyPair::generate().unwrap();
            let params = CertificateParams::new([name.into(), "127.0.0.1".into()]).unwrap();
            keys.write(&format!("{name}.pem"), &params.signed_by(&key, &authority).unwrap().pem());
            keys.write(&format!("{name}.key"), &key.serialize_pem());
        }
        keys
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }

    /// Replaces the worker's chain with self-signed certificates, each valid between two new years.
    pub fn date_chain(&self, years: &[[i32; 2]]) {
        let key = KeyPair::from_pem(&self.read("worker.key")).unwrap();
        let dated = |years: &[i32; 2]| {
            let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
            [params.not_before, params.not_after] = years.map(|year| date_time_ymd(year, 1, 1));
            params.self_signed(&key).unwrap().pem()
        };
        self.write("worker.pem", &years.iter().map(dated).collect::<String>());
    }

    /// A worker that requires client certificates.
    pub fn start_worker(&self, flags: &[&str]) -> Worker {
        let [chain, key, ca] = ["worker.pem", "worker.key", "ca.pem"].map(|name| self.path(name));
        let own = ["--tls-cert", &chain, "--tls-key", &key, "--tls-client-ca", &ca];
        Worker::start(&[&own, flags].concat())
    }

    /// Trusts this authority, and presents the client certificate of `identity`.
    pub async fn connect(&self, worker: &Worker, identity: &Self) -> Result<Stub, Error> {
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(self.read("ca.pem")))
            .identity(Identity::from_pem(identity.read("client.pem"), identity.read("client.key")));
        let endpoint = Endpoint::from_shared(format!("https://{}", worker.address))?;
        Ok(Stub::new(endpoint.tls_config(tls)?.connect().await?))
    }
}
