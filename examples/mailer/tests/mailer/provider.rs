//! The mailer against aiosmtpd, set up as a provider is: it requires STARTTLS and a login.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::process::*;

#[test]
#[ignore = "needs Debian's packages openssl and python3-aiosmtpd"]
fn it_delivers_through_starttls_and_a_login() {
    let folder = temp_dir::TempDir::new().unwrap();
    let certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
        -addext basicConstraints=critical,CA:FALSE -keyout key.pem -out cert.pem";
    let made = Command::new("openssl")
        .current_dir(folder.path())
        .args(certificate.split_whitespace())
        .output();
    assert!(made.unwrap().status.success());
    // It ends when its input is closed.
    let mut command = Command::new("/usr/bin/python3");
    command.current_dir(folder.path()).args(["-c", include_str!("provider.py")]);
    let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines().map(Result::unwrap);
    let port = lines.next().unwrap();

    let start = |password: &str, roots: &str| {
        Mailer::start(|command| {
            command.env("MAILER_SMTP", format!("smtp://ada:{password}@127.0.0.1:{port}"));
            command
                .env("SSL_CERT_FILE", folder.child(roots))
                .args(SERVE)
                .args(["--from", "shop@example.org"])
        })
    };
    for (password, roots, says) in
        [("wr0ng", "cert.pem", "wrong credentials"), ("s3%2Fcret", "key.pem", "certificate")]
    {
        let mut mailer = start(password, roots);
        assert!(
            !mailer.succeeds() && mailer.log().contains(says) && !mailer.log().contains(password)
        );
    }
    let mut mailer = start("s3%2Fcret", "cert.pem");
    assert!(mailer.accepts("bob@example.com") && mailer.stops_with_success());
    assert_eq!(lines.next().unwrap(), "shop@example.org bob@example.com");
    assert!(!mailer.log().contains("cret"));
    server.wait().unwrap();
}
