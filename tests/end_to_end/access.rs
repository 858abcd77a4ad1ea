//! TLS, client certificates and tokens.

use crate::commands::run;
use crate::keys::Keys;
use crate::support::calls::*;
use crate::support::process::{Worker, blockmove};
use rcgen::{BasicConstraints, CertificateParams, CustomExtension, IsCa, KeyPair};
use std::time::Duration;
use tonic::Code;
use tonic::transport::Endpoint;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

pub const EXPIRY: &str = "tls_certificate_expiry_timestamp_seconds";

pub fn solve(url: &str, flags: &[&str]) -> Result<(), String> {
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

    let worker = keys.start_worker(&[]);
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
    let [two_words, comment] = [("words", "s3cret\n\ns3cret two"), ("comment", "s3cret\n#s3cret")]
        .map(|(name, text)| keys.write(name, text));
    let only_a_comment = keys.write("disabled", "#s3cret\n");
    let cases: [(&[&str], &str); 9] = [
        (&["--token-file", &only_a_comment], "line 1 begins with #"),
        (&["--token-file", &two_words], "line 3: a token must be one word"),
        (&["--token-file", &comment], "line 2 begins with #"),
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
        assert!(!said.contains("s3cret"));
    }
}

#[test]
fn every_certificate_of_a_chain_must_be_in_date_and_the_first_expiry_is_exported() {
    let keys = Keys::new();
    let (chain, key) = (keys.path("worker.pem"), keys.path("worker.key"));
    let flags = ["--tls-cert", &chain, "--tls-key", &key];
    // Dates from 2050 on are written in another form. 2208988800 is the start of 2040.
    let cases: [(&[_], _); 8] = [
        (&[[2000, 2040]], Ok(2208988800.0)),
        (&[[2000, 2100]], Ok(4102444800.0)),
        (&[[2000, 2100], [2000, 2040], [2000, 2200]], Ok(2208988800.0)),
        (&[[2000, 2001]], Err("the certificate expired at 2001-01-01T00:00:00Z")),
        (&[[2000, 2100], [2000, 2001]], Err("certificate 2 of 2 expired at 2001-01-01")),
        (&[[2100, 2101]], Err("is not valid until 2100-01-01")),
        (&[[2100, 2001]], Err("dates")),
        (&[[1960, 1961]], Err("dates")),
    ];
    // webpki cannot parse a certificate with a critical extension that it does not know.
    let mut constraints =
        CustomExtension::from_oid_content(&[2, 5, 29, 36], vec![0x30, 3, 0x80, 1, 0]);
    constraints.set_criticality(true);
    let plain = cases.map(|case| (case, vec![]));
    let constrained = cases.map(|case| (case, vec![constraints.clone()]));
    for ((years, expected), of_intermediates) in plain.into_iter().chain(constrained) {
        keys.date_chain_with(years, &of_intermediates);
        match expected {
            Ok(expiry) => assert_eq!(Worker::start(&flags).metric(EXPIRY), expiry),
            Err(words) => {
                let (code, _, said) =
                    run(&[&["serve", "--listen=127.0.0.1:0"], &flags[..]].concat(), "");
                assert!(code == 2 && said.contains(words) && said.contains(&chain), "{said}");
            }
        }
    }
    keys.date_chain(&[[2000, 2100], [2020, 2040], [2021, 2200]]);
    let twenty_years = f64::from((20 * 365 + 5) * 24 * 3600);
    assert_eq!(Worker::start(&flags).metric("tls_certificate_lifetime_seconds"), twenty_years);
    assert!(!Worker::start(&[]).http_get("/metrics").contains("tls_certificate"));
}

/// One endpoint keeps its TLS sessions, and would resume them.
#[tokio::test(flavor = "multi_thread")]
async fn a_client_certificate_that_has_expired_opens_no_new_connection() {
    let keys = Keys::new();
    let worker = keys.start_worker(&[]);
    let is_served = async |endpoint: &Endpoint| match endpoint.connect().await {
        Ok(channel) => unary(&mut Stub::new(channel), standard()).await.is_ok(),
        Err(_) => false,
    };
    // A busy machine may need longer to be in time.
    for lifetime in [2, 10, 60].map(Duration::from_secs) {
        keys.renew_client_for(lifetime);
        let endpoint = keys.endpoint(&worker, &keys).unwrap();
        if is_served(&endpoint).await && is_served(&endpoint).await {
            tokio::time::sleep(lifetime + Duration::from_secs(1)).await;
            return assert!(!is_served(&endpoint).await);
        }
    }
    panic!("a certificate that was in date was refused");
}

#[tokio::test(flavor = "multi_thread")]
async fn failed_handshakes_are_counted_and_logged_but_a_check_of_the_port_is_not() {
    const FAILURES: &str = "tls_handshake_failures_total";
    let (keys, strangers) = (Keys::new(), Keys::new());
    let mut worker = keys.start_worker(&[]);
    drop(std::net::TcpStream::connect(&worker.address).unwrap());
    assert!(unary(&mut keys.connect(&worker, &keys).await.unwrap(), standard()).await.is_ok());
    worker.reaches("open_connections", 0.0).await;
    assert_eq!(worker.metric(FAILURES), 0.0);

    let mut plain = std::net::TcpStream::connect(&worker.address).unwrap();
    std::io::Write::write_all(&mut plain, b"GET /\r\n").unwrap();
    worker.reaches(FAILURES, 1.0).await;
    // A client that does not trust the worker, and one that the worker does not trust.
    assert!(strangers.connect(&worker, &keys).await.is_err());
    worker.reaches(FAILURES, 2.0).await;
    let _refused = keys.connect(&worker, &strangers).await;
    // This client learns of it only after its own handshake, and may then try again.
    worker.passes(FAILURES, 2.0).await;
    worker.logged_after("TLS handshake failed");
    worker.logged_after("invalid peer certificate");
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
