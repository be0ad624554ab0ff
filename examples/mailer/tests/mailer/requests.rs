//! What clients and operators can send.

use std::fs;
use std::io::{Read, Write};

use crate::process::*;

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    let mailer = Mailer::serving(&mail_server(|_| None).0);
    let json = |body: &str| mailer.ask("POST /mail", "application/json", body);
    for (answer, status, says) in [
        (mailer.post("nobody", "", ""), 400, "one ASCII address"),
        (mailer.post("a@example.com\r\nBcc: b@example.com", "", ""), 400, "line break"),
        (mailer.post("a@example.com", "Hi\nBcc: b@example.com", ""), 400, "line break"),
        (mailer.post("a@example.com", "=?utf-8?q?=0A?=", ""), 400, "encoded word"),
        (json(r#"{"to": "a@example.com"}"#), 400, "subject"),
        (json(&format!(r#"{{"{}": 1}}"#, "x".repeat(9000))), 400, "deserialize"),
        (json(&" ".repeat((2 << 20) + 1)), 413, "limit"),
        (mailer.ask("POST /mail", "text/plain", "{}"), 415, "application/json"),
    ] {
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(says),
            "{answer}"
        );
        assert!(answer.len() < 600);
    }
}

#[test]
fn a_body_that_looks_like_smtp_stays_text() {
    let (smtp, inbox) = mail_server(|_| None);
    let mut mailer = Mailer::serving(&smtp);
    mailer.post("ada@example.com", "Hi", "a\r\n.\r\nb\n.\nc\r.\rQUIT");
    assert!(mailer.stops_with_success());
    assert!(inbox.lock().unwrap()[0].ends_with("a\n..\nb\n..\nc\n..\nQUIT"));
}

#[test]
fn a_client_that_stalls_is_cut_off() {
    let mailer = Mailer::serving(&mail_server(|_| None).0);
    let in_body =
        "POST /mail HTTP/1.1\r\nContent-Type: application/json\r\nContent-Length: 9\r\n\r\n{";
    let clients = ["", "POST /mail HT", in_body].map(|sent| {
        let mut client = mailer.connect();
        client.set_read_timeout(Some(std::time::Duration::from_secs(40))).unwrap();
        client.write_all(sent.as_bytes()).unwrap();
        client
    });
    assert!(mailer.accepts("ada@example.com"));
    for mut client in clients {
        client.read_to_end(&mut Vec::new()).unwrap();
    }
}

#[test]
fn the_metrics_count_the_mail_and_have_buckets() {
    let mailer = Mailer::serving(&mail_server(|_| None).0);
    assert!(mailer.accepts("ada@example.com"));
    let page = || mailer.ask("GET /metrics", "", "");
    until("it is counted", || page().contains(r#"ebbpool_tasks_completed_total{pool="mail"} 1"#));
    assert!(page().contains("ebbpool_task_run_seconds_bucket"));
}

#[test]
fn sighup_reloads_the_settings_and_a_bad_file_changes_nothing() {
    let folder = temp_dir::TempDir::new().unwrap();
    let (file, smtp) = (folder.child("pool.toml"), mail_server(|_| None).0);
    fs::write(&file, include_str!("../../pool.toml").replace("16", "5")).unwrap();
    let mailer =
        Mailer::start(|command| command.args(SERVE).args(["--smtp", &smtp, "--config"]).arg(&file));
    let has_max = |threads| mailer.ask("GET /pool", "", "").contains(&format!("max {threads},"));
    assert!(has_max(5));
    for (text, says, threads) in [("max_threads = 0", "old settings stay", 5), ("", "reloaded", 16)]
    {
        fs::write(&file, text).unwrap();
        signal(&mailer.process, "-HUP");
        mailer.until_it_says(says);
        assert!(has_max(threads));
    }
}
