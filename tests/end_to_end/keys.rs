//! Certificates and keys in a temporary folder.

use crate::support::calls::Stub;
use crate::support::process::Worker;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, IsCa, KeyPair,
    date_time_ymd,
};
use std::time::{Duration, SystemTime};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint, Error, Identity};

/// An authority, with a certificate for the worker and one for a client.
pub struct Keys {
    folder: tempfile::TempDir,
    authority: CertifiedIssuer<'static, KeyPair>,
}

impl Keys {
    pub fn new() -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let keys = Self { folder: tempfile::tempdir().unwrap(), authority };
        keys.write("ca.pem", &keys.authority.pem());
        for name in ["worker", "client"] {
            keys.issue(name, CertificateParams::new([name.into(), "127.0.0.1".into()]).unwrap());
        }
        keys
    }

    fn issue(&self, name: &str, params: CertificateParams) {
        let key = KeyPair::generate().unwrap();
        self.write(&format!("{name}.pem"), &params.signed_by(&key, &self.authority).unwrap().pem());
        self.write(&format!("{name}.key"), &key.serialize_pem());
    }

    pub fn renew_client_for(&self, lifetime: Duration) {
        let mut params = CertificateParams::new(["client".into()]).unwrap();
        params.not_after = (SystemTime::now() + lifetime).into();
        self.issue("client", params);
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().into()
    }

    /// Replaces the worker's chain with self-signed certificates, each valid between two new years.
    pub fn date_chain(&self, years: &[[i32; 2]]) {
        self.date_chain_with(years, &[]);
    }

    /// As `date_chain`, with these extensions in every certificate but the worker's own.
    pub fn date_chain_with(&self, years: &[[i32; 2]], extensions: &[CustomExtension]) {
        let key = KeyPair::from_pem(&self.read("worker.key")).unwrap();
        let dated = |(place, years): (usize, &[i32; 2])| {
            let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
            [params.not_before, params.not_after] = years.map(|year| date_time_ymd(year, 1, 1));
            params.custom_extensions = if place > 0 { extensions.to_vec() } else { Vec::new() };
            params.self_signed(&key).unwrap().pem()
        };
        self.write("worker.pem", &years.iter().enumerate().map(dated).collect::<String>());
    }

    /// A worker that requires client certificates.
    pub fn start_worker(&self, flags: &[&str]) -> Worker {
        let [chain, key, ca] = ["worker.pem", "worker.key", "ca.pem"].map(|name| self.path(name));
        let own = ["--tls-cert", &chain, "--tls-key", &key, "--tls-client-ca", &ca];
        Worker::start(&[&own, flags].concat())
    }

    /// Trusts this authority, and presents the client certificate of `identity`.
    pub fn endpoint(&self, worker: &Worker, identity: &Self) -> Result<Endpoint, Error> {
        let tls = ClientTlsConfig::new()
            .ca_certificate(Certificate::from_pem(self.read("ca.pem")))
            .identity(Identity::from_pem(identity.read("client.pem"), identity.read("client.key")));
        Endpoint::from_shared(format!("https://{}", worker.address))?.tls_config(tls)
    }

    pub async fn connect(&self, worker: &Worker, identity: &Self) -> Result<Stub, Error> {
        Ok(Stub::new(self.endpoint(worker, identity)?.connect().await?))
    }
}
