//! The consumer and the publisher against a real broker. `scripts/drill` starts one and runs these.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{env, future};

use ebbpool::Pool;
use ebbpool_rabbitmq::broker::{Broker, DELIVERY_LIMIT};
use ebbpool_rabbitmq::consumer::{Consumer, Outcome};
use ebbpool_rabbitmq::publisher::Publisher;
use ebbpool_rabbitmq::worker;
use futures_lite::StreamExt;
use mailer::local_smtp;
use mailer::mail::DEFAULT_SENDER;
use mailer::relay::Relay;
use tokio::sync::{mpsc, oneshot};
use tokio::time;

/// A timeout that only a broken test reaches.
const PATIENT: Duration = Duration::from_secs(30);

/// A new queue that holds `bodies`.
async fn queue_of(bodies: &[&str]) -> Broker {
    let nodes = env::var("DRILL_BROKER").expect("DRILL_BROKER holds the URIs of the nodes");
    let nodes = nodes.split(',').map(|node| node.parse().unwrap()).collect();
    let broker = Broker { nodes, queue: format!("test-{}", uuid::Uuid::new_v4()) };
    // Declaring new queues can take longer than a publish may.
    time::timeout(PATIENT, broker.connect()).await.unwrap().close().await;
    let publisher = Publisher::new(broker.clone());
    for body in bodies {
        publisher.publish(body.as_bytes()).await.unwrap();
    }
    broker
}

/// The first `count` messages of `queue`, sorted.
async fn take(broker: &Broker, queue: &str, count: usize) -> Vec<String> {
    let link = broker.connect().await;
    let messages =
        link.channel.basic_consume(queue.into(), "".into(), Default::default(), Default::default());
    let bodies =
        messages.await.unwrap().map(|message| String::from_utf8(message.unwrap().data).unwrap());
    let mut bodies: Vec<_> = time::timeout(PATIENT, bodies.take(count).collect()).await.unwrap();
    bodies.sort();
    bodies
}

#[tokio::test]
#[ignore = "needs a broker"]
async fn what_keeps_failing_panics_or_cannot_be_parsed_is_dead_lettered() {
    let broker = queue_of(&["fails", "fine", "not json", "panics"]).await;
    let relay =
        Relay::new(&local_smtp::start(|_| mailin::response::OK).unwrap().to_string(), PATIENT)
            .unwrap();
    let calls = Arc::new(AtomicI64::new(0));
    let counted = Arc::clone(&calls);
    let handler = move |body: &[u8]| {
        counted.fetch_add(1, Relaxed);
        match body {
            b"fails" => Outcome::Retry,
            b"fine" => Outcome::Done,
            b"panics" => panic!("this panic is part of the test"),
            _ => worker::send(&relay, &DEFAULT_SENDER.parse().unwrap(), body),
        }
    };
    let pool = Pool::single().build().unwrap();
    let consumer = Consumer {
        broker: broker.clone(),
        pool: pool.share(),
        first_pause: Duration::ZERO,
        handler,
    };
    tokio::spawn(consumer.run(future::pending()));

    assert_eq!(
        take(&broker, &broker.dead_letter_queue(), 3).await,
        ["fails", "not json", "panics"]
    );
    assert_eq!(calls.load(Relaxed), 4 + DELIVERY_LIMIT);
}

#[tokio::test]
#[ignore = "needs a broker"]
async fn a_consumer_takes_what_fits_and_on_stop_finishes_it_or_hands_it_back() {
    let broker = queue_of(&["a runs", "b fails", "c waits", "d waits"]).await;
    let (gate, (started, mut starts)) = (Arc::new(Barrier::new(2)), mpsc::unbounded_channel());
    let handler_gate = Arc::clone(&gate);
    let handler = move |body: &[u8]| {
        started.send(()).unwrap();
        if body != b"a runs" {
            return Outcome::Retry;
        }
        handler_gate.wait();
        Outcome::Done
    };
    let pool = Pool::fixed(2).build().unwrap();
    let consumer =
        Consumer { broker: broker.clone(), pool: pool.share(), first_pause: PATIENT * 2, handler };
    let (stop, stopped) = oneshot::channel();
    let consuming = tokio::spawn(consumer.run(async { stopped.await.unwrap() }));
    starts.recv().await;
    starts.recv().await;

    let link = broker.connect().await;
    let next = link.channel.basic_get(broker.queue.as_str().into(), Default::default()).await;
    stop.send(()).unwrap();
    gate.wait();
    assert_eq!(next.unwrap().expect("the consumer took too much").data, b"c waits");
    time::timeout(PATIENT, consuming).await.unwrap().unwrap();
    link.close().await;
    assert_eq!(take(&broker, &broker.queue, 3).await, ["b fails", "c waits", "d waits"]);
}

#[tokio::test]
#[ignore = "needs a broker"]
async fn a_message_that_reaches_no_queue_is_not_confirmed() {
    let broker = queue_of(&[]).await;
    let publisher = Publisher::new(broker.clone());
    publisher.publish(b"before").await.unwrap();
    let link = broker.connect().await;
    link.channel.queue_delete(broker.queue.as_str().into(), Default::default()).await.unwrap();
    publisher.publish(b"after").await.unwrap_err();
}
