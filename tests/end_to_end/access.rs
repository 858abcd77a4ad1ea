//! TLS, client certificates and tokens.

use crate::commands::run;
use crate::support::calls::*;
use crate::support::process::{Worker, blockmove};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

/// An authority, with a certificate for the worker and one for a client.
struct Keys(tempfile::TempDir);

impl Keys {
    fn new() -> Self {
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

    fn write(&self, name: &str, text: &str) -> String {
        std::fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).to_str().unwrap().into()
    }
}

fn solve(url: &str, flags: &[&str]) -> Result<(), String> {
    match run(
        &[&["solve", "examples/standard.json", "--retry-for", "300ms", "--server", url], flags]
            .concat(),
        "",
    ) {
        (0, out, _) if out.contains("\"move_count\":7") => Ok(()),
        (code, out, said) => {
            assert_eq!((code, out.as_str()), (2, ""));
            Err(said)
        }
    }
}

#[test]
fn tls_and_mutual_tls() {
    let (keys, strangers) = (Keys::new(), Keys::new());
    let [ca, cert, key, client_cert, client_key] =
        ["ca.pem", "worker.pem", "worker.key", "client.pem", "client.key"]
            .map(|name| keys.path(name));
    let worker = Worker::start(&["--tls-cert", &cert, "--tls-key", &key]);
    let url = format!("https://{}", worker.address);
    assert_eq!(solve(&url, &["--tls-ca", &ca]), Ok(()));
    assert_eq!(
        solve(&url, &["--tls-ca", &ca, "--tls-name", "worker", "--compression", "zstd"]),
        Ok(())
    );
    assert!(
        solve(&url, &["--tls-ca", &ca, "--tls-name", "other"])
            .unwrap_err()
            .contains("not valid for name")
    );
    assert!(
        solve(&url, &["--tls-ca", &strangers.path("ca.pem")])
            .unwrap_err()
            .contains("invalid peer certificate")
    );
    assert!(solve(&worker.url(), &[]).unwrap_err().contains("https://"));
    assert!(solve(&worker.url(), &["--tls-ca", &ca]).unwrap_err().contains("https://"));

    let worker = Worker::start(&["--tls-cert", &cert, "--tls-key", &key, "--tls-client-ca", &ca]);
    let url = format!("https://{}", worker.address);
    assert_eq!(
        solve(&url, &["--tls-ca", &ca, "--tls-cert", &client_cert, "--tls-key", &client_key]),
        Ok(())
    );
    assert!(solve(&url, &["--tls-ca", &ca]).is_err());
    assert!(
        solve(
            &url,
            &[
                "--tls-ca",
                &ca,
                "--tls-cert",
                &strangers.path("client.pem"),
                "--tls-key",
                &strangers.path("client.key")
            ]
        )
        .is_err()
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn an_error_names_its_cause_and_the_way_out() {
    let keys = Keys::new();
    let mut params = CertificateParams::new(["127.0.0.1".into()]).unwrap();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    let authority = keys.write("own.pem", &params.self_signed(&key).unwrap().pem());
    let own_key = keys.write("own.key", &key.serialize_pem());
    let self_signed = Worker::start(&["--tls-cert", &authority, "--tls-key", &own_key]);
    let busy = Worker::start(&["--max-streams", "1"]);
    let _held = open(&mut connect(&busy).await).await.unwrap();

    let https = |worker: &Worker| format!("https://{}", worker.address);
    let other = keys.path("ca.pem");
    assert_eq!(solve(&https(&self_signed), &["--tls-ca", &authority]), Ok(()));
    let cases: [(String, &[&str], &str, &str); 4] = [
        (busy.url(), &[], "(--max-streams). It is busy: raise", "reached"),
        (busy.metrics_address.clone(), &[], "metrics port", "reached"),
        (
            https(&busy),
            &["--tls-ca", &authority],
            "does not speak TLS. Use an http://",
            "InvalidContentType",
        ),
        (https(&self_signed), &["--tls-ca", &other], "Give that very file with --tls-ca", "CaUsed"),
    ];
    for (url, flags, words, wrong_words) in cases {
        let said = solve(&url, flags).unwrap_err();
        assert!(said.contains(words) && !said.contains(wrong_words), "{said}");
    }
}

#[test]
fn bad_certificates_keys_and_tokens_fail_at_the_start() {
    let keys = Keys::new();
    let [cert, key, other_key, missing] =
        ["worker.pem", "worker.key", "client.key", "missing"].map(|name| keys.path(name));
    let blank = keys.write("blank", "\n");
    let cases: [(&[&str], &str); 6] = [
        (&["--tls-cert", &missing, "--tls-key", &key], "missing"),
        (&["--tls-cert", &key, "--tls-key", &key], "no PEM certificate"),
        (&["--tls-cert", &cert, "--tls-key", &cert], "no unencrypted PEM private key"),
        (&["--tls-cert", &cert, "--tls-key", &other_key], "client.key"),
        (&["--tls-cert", &cert, "--tls-key", &key, "--tls-client-ca", &blank], "blank"),
        (&["--token-file", &blank], "the token is empty"),
    ];
    for (flags, words) in cases {
        let (code, _, said) = run(&[&["serve", "--listen", "127.0.0.1:0"], flags].concat(), "");
        assert!(code == 2 && said.contains(words) && !said.contains("listening"), "{said}");
    }
}

#[tokio::test]
async fn a_token_covers_everything_but_health_and_is_never_logged() {
    let keys = Keys::new();
    let (right, wrong) =
        (keys.write("right", "s3cret-word\r\n"), keys.write("wrong", "s3cret-worm"));
    let from_file = Worker::start(&["--token-file", &right, "--log-level", "trace"]);
    let from_variable = Worker::run(blockmove().arg("serve").env("BLOCKMOVE_TOKEN", "s3cret-word"));
    for worker in [from_file, from_variable] {
        assert_eq!(solve(&worker.url(), &["--token-file", &right]), Ok(()));
        assert!(
            solve(&worker.url(), &["--token-file", &wrong])
                .unwrap_err()
                .contains("Unauthenticated")
        );
        assert_status(
            &unary(&mut connect(&worker).await, standard()).await.unwrap_err(),
            Code::Unauthenticated,
            "Bearer",
        );
        for listed in crate::observing::list_services(&worker, None).await {
            assert_eq!(listed.unwrap_err().code(), Code::Unauthenticated);
        }
        assert!(
            HealthClient::new(channel(&worker).await)
                .check(HealthCheckRequest::default())
                .await
                .is_ok()
        );
        assert!(!worker.log().contains("s3cret"));
    }
}

#[test]
fn listening_beyond_loopback_unguarded_logs_a_warning() {
    let keys = Keys::new();
    let token = keys.write("token", "word");
    let cases: [(&[&str], bool); 3] = [
        (&["--listen", "0.0.0.0:0"], true),
        (&["--listen", "0.0.0.0:0", "--token-file", &token], false),
        (&[], false),
    ];
    for (flags, warns) in cases {
        let mut worker = Worker::start(flags);
        // The line of a finished call shows that the log has caught up.
        let port = worker.address.rsplit(':').next().unwrap();
        assert_eq!(solve(&format!("127.0.0.1:{port}"), &["--token-file", &token]), Ok(()));
        worker.logged_after("stream ended");
        assert_eq!(worker.log().contains("WARN"), warns);
    }
}
