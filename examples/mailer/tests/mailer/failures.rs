//! Accepted mail is delivered or saved, whatever the mail server does.

use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::thread;

use crate::process::*;

#[test]
fn the_demo_delivers_every_mail_and_shows_the_pool_growing_and_ebbing() {
    let mut mailer = Mailer::start(|command| command);
    assert!(mailer.succeeds());
    let log = mailer.log();
    let after_growth = log.split_once("16 ################").unwrap().1;
    assert!(
        after_growth.contains("s   0  ") && log.contains("accepted 48, delivered 48, refused 0")
    );
}

#[test]
fn mail_is_kept_while_the_connection_fails_and_is_delivered_afterwards() {
    let faults = [
        ("greeting", "554 no service"),
        ("MAIL", "530 log in"),
        ("RCPT", "451 later"),
        ("Message-ID", "471 4.7.1 later"),
    ];
    for (step, refusal) in faults {
        let is_down = Arc::new(AtomicBool::new(false));
        let refuses = Arc::clone(&is_down);
        let (smtp, inbox) = mail_server(move |said| {
            (refuses.load(SeqCst) && said.contains(step)).then_some(refusal)
        });
        let mut mailer = Mailer::serving(&smtp);
        mailer.connect();
        is_down.store(true, SeqCst);
        assert!(mailer.accepts("ada@example.com"));
        until("it has failed twice", || mailer.log().matches("tried again").count() >= 2);
        assert!(mailer.ask("GET /pool", "", "").contains(" failed"));
        is_down.store(false, SeqCst);
        assert!(mailer.stops_with_success());
        assert_eq!(inbox.lock().unwrap().len(), 1);
    }
}

#[test]
fn mail_that_is_refused_for_good_is_saved_and_not_tried_again() {
    for (step, refusal) in
        [("RCPT", "550 unknown"), ("Message-ID", "571 5.7.1 no"), ("Message-ID", "571 no")]
    {
        let (smtp, _) = mail_server(move |said| said.contains(step).then_some(refusal));
        let mut mailer = Mailer::serving(&smtp);
        assert!(mailer.accepts("ada@example.com"));
        assert!(!mailer.stops_with_success());
        assert!(matches!(&mailer.saved()[..], [mail] if mail.contains("To: ada@example.com")));
        assert!(mailer.log().contains("1 of the accepted mails did not go out: see unsent-mail"));
        assert!(!mailer.log().contains("tried again"));
    }
}

#[test]
fn sigterm_saves_the_mail_that_is_stuck_or_queued_and_a_full_pool_answers_503() {
    let (smtp, _) = mail_server(|said| {
        while said.contains("Message-ID") {
            thread::park();
        }
        None
    });
    let mut mailer = Mailer::serving(&smtp);
    let accepted = (0..300).filter(|_| mailer.accepts("ada@example.com")).count();
    assert!((256..=272).contains(&accepted), "{accepted}");
    assert!(mailer.ask("GET /pool", "", "").contains("mail to ada@example.com"));
    signal(&mailer.process, "-TERM");
    mailer.until_it_says("shutting down");
    assert!(mailer.post("late@example.com", "", "").contains("the service is shutting down"));
    assert!(!mailer.succeeds());
    assert_eq!(mailer.saved().len(), accepted);
    assert!(mailer.log().contains(&format!("accepted {accepted}, delivered 0")));
}

#[test]
fn slow_mail_gets_every_thread_and_each_thread_keeps_its_connection() {
    let (all_threads, connections) = (Barrier::new(16), Arc::new(AtomicUsize::new(0)));
    let count = Arc::clone(&connections);
    let (smtp, inbox) = mail_server(move |said| {
        count.fetch_add(usize::from(said == "greeting"), SeqCst);
        said.contains("Message-ID").then(|| all_threads.wait());
        None
    });
    let mut mailer = Mailer::serving(&smtp);
    assert!((0..32).all(|_| mailer.accepts("ada@example.com")));
    assert!(mailer.stops_with_success());
    // One more is for the check at the start.
    assert_eq!((inbox.lock().unwrap().len(), connections.load(SeqCst)), (32, 17));
}

#[test]
fn a_bad_server_stops_the_start_and_no_password_is_printed() {
    let (smtp, _) = mail_server(|_| Some("554 no service"));
    for (server, says) in [
        (format!("smtp://ada:s3cret@{smtp}"), "554"),
        (format!("ada:s3cret@{smtp}"), "554"),
        (format!("http://ada:s3cret@{smtp}"), "--smtp must be"),
        (format!("smtp://ada:s3cret/x@{smtp}"), "%2F"),
        (format!("smtp://127.0.0.1:1/s3cret@{smtp}"), "%2F"),
    ] {
        let mut mailer = Mailer::start(|command| command.env("MAILER_SMTP", &server));
        assert!(!mailer.succeeds());
        assert!(mailer.log().contains(says) && !mailer.log().contains("s3cret"));
        let mut stray = Mailer::start(|command| command.arg(&server));
        assert!(!stray.succeeds() && !stray.log().contains("s3cret"));
        let mut help = Mailer::start(|command| command.env("MAILER_SMTP", &server).arg("--help"));
        assert!(help.succeeds() && !help.log().contains("s3cret"));
    }
}

#[test]
fn a_hangup_and_a_closed_output_lose_no_mail() {
    let (smtp, _) = mail_server(|said| said.starts_with("RCPT").then_some("451 later"));
    let pipe = std::process::Stdio::piped;
    let mut mailer = Mailer::start(|command| {
        command.args(SERVE).args(["--smtp", &smtp]).stdout(pipe()).stderr(pipe())
    });
    let lines = BufReader::new(mailer.process.stdout.take().unwrap()).lines().map(Result::unwrap);
    let address = { lines }.find(|line| line.starts_with("listening")).unwrap();
    drop(mailer.process.stderr.take());
    std::fs::write(mailer.folder.child("log"), address + "\nthreads (#").unwrap();
    assert!(mailer.accepts("ada@example.com"));
    signal(&mailer.process, "-HUP");
    assert!(mailer.accepts("bob@example.com") && !mailer.stops_with_success());
    assert_eq!(mailer.saved().len(), 2);
}
