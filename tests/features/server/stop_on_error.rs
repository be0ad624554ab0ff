//! What a batch tool needs: `stop_on_error` and `try_scope`.

use anyhow::{anyhow, bail};
use ebbpool::{JoinErrorKind, Pool};

use crate::support::*;

/// Item 0 is slow, item 1 fails, and items 2 and 3 are running then.
#[test]
fn later_items_stop_at_once_and_earlier_ones_finish() {
    each_case(pairs([false, true], [false, true]), |(is_unordered, panics)| {
        let (pool, started, stopped) =
            (Pool::fixed(4).build().unwrap(), Counter::new(), Counter::new());
        let (starts, stops) = (started.clone(), stopped.clone());
        let map = pool.try_map(0.., move |item: u32| {
            starts.bump();
            match item {
                0 => until("the later items have stopped", || stops.get() == 2),
                1 => {
                    until("four have started", || starts.get() == 4);
                    if panics {
                        planned_panic::<()>("item 1");
                    }
                    bail!("item 1");
                }
                _ => {
                    assert!(gets_signal());
                    std::thread::sleep(BRIEF);
                    stops.bump();
                    bail!("stopped");
                }
            }
            Ok((item, ebbpool::is_cancelled()))
        });
        let map = map.window(20).stop_on_error();
        let mut map = if is_unordered { map.unordered() } else { map };
        assert_eq!(map.next().unwrap().unwrap(), (0, false));
        assert!(map.next().unwrap().unwrap_err().to_string().contains("item 1"));
        assert_eq!((started.get(), pool.stats().active), (4, 0));
        assert!(map.next().is_none());
    });
}

#[test]
fn the_error_waits_for_a_later_item_that_ignores_the_signal() {
    watched(|| {
        let (pool, gate) = (Pool::fixed(2).build().unwrap(), Gate::new());
        let (hold, other) = (gate.hold(), Counter::new());
        let map = pool.try_map(0..2, move |item| match item {
            0 => {
                until("the later item runs", || other.get() == 1);
                bail!("item 0")
            }
            _ => Ok((other.bump(), hold())),
        });
        let reader =
            blocked(move || map.stop_on_error().map(|result| result.is_ok()).collect::<Vec<_>>());
        gate.reached_by(1);
        stays("the reader waits", || !reader.is_finished());
        gate.open();
        assert_eq!(reader.join().unwrap(), [false]);
    });
}

#[test]
fn in_order_it_yields_every_item_before_the_first_that_fails() {
    each_case(0..100, |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        let fails: Vec<bool> = (0..200).map(|_| random.usize(..100) == 0).collect();
        let pool = Pool::fixed(random.usize(1..8)).build().unwrap();
        let results: Vec<_> = pool.scope(|scope| {
            let check = |item: usize| if fails[item] { Err(anyhow!("{item}")) } else { Ok(item) };
            let map = scope.try_map(0..200, check).stop_on_error();
            map.map(|result| result.map_err(|error| error.to_string())).collect()
        });
        let first = fails.iter().position(|&fails| fails);
        let expected =
            (0..first.unwrap_or(200)).map(Ok).chain(first.map(|item| Err(item.to_string())));
        assert_eq!(results, expected.collect::<Vec<_>>());
    });
}

#[test]
fn an_endless_map_on_a_pool_that_has_ended_gives_one_error() {
    watched(|| {
        let pool = Pool::new();
        pool.shutdown();
        assert_eq!(pool.try_map(0_u64.., anyhow::Ok).stop_on_error().count(), 1);
    });
}

#[test]
fn try_scope_gives_an_error_for_a_task_and_goes_on_with_a_panic_of_its_body() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        assert_eq!(
            pool.try_scope(|scope| scope.submit(returning(7)).unwrap().join().unwrap()).unwrap(),
            7
        );
        let seen =
            pool.try_scope(|scope| scope.submit(panicking::<()>("seen")).unwrap().join().is_err());
        assert!(seen.unwrap());
        let unseen = pool.try_scope(|scope| scope.execute(panicking("unseen")).unwrap());
        assert!(message(&*unseen.unwrap_err().into_panic().unwrap()).contains("unseen"));
        assert!(panic_of(|| pool.try_scope(|_| planned_panic::<()>("body"))).contains("body"));

        pool.pause();
        let stopped = pool.try_scope(|scope| {
            scope.execute(do_nothing).unwrap();
            pool.shutdown_now();
        });
        assert_eq!(failure(stopped), JoinErrorKind::Shutdown);
    });
}

#[test]
fn an_item_that_is_discarded_stops_the_later_ones() {
    watched(|| {
        let builder = Pool::single().queue(ebbpool::Queue::Bounded(4));
        let pool = builder.on_full(ebbpool::OnFull::DiscardOldest).build().unwrap();
        let (gate, started) = (occupy(&pool, 1), Counter::new());
        let count = started.clone();
        let map = pool.try_map(0..4, move |_| anyhow::Ok(count.bump())).window(4).stop_on_error();
        let reader = spawn_thread(move || map.map(|result| result.is_ok()).collect::<Vec<_>>());
        until("the queue is full", || pool.stats().queued == 4);
        pool.execute(do_nothing).unwrap();
        gate.open();
        assert_eq!((reader.join().unwrap(), started.get()), (vec![false], 0));
    });
}

#[test]
fn a_later_item_that_panics_at_its_signal_does_not_hide_the_error() {
    each_case(0..50, |round| {
        let (pool, started) = (Pool::fixed(4).build().unwrap(), Counter::new());
        let map = pool.try_map(0..4, move |item| {
            started.bump();
            if item > 0 && gets_signal() {
                return Ok(planned_panic::<u8>("stopped"));
            }
            until("all have started", || started.get() == 4);
            if round % 2 == 0 { bail!("the cause") } else { planned_panic("the cause") }
        });
        let errors: Vec<_> =
            map.unordered().stop_on_error().map(|result| result.unwrap_err().to_string()).collect();
        assert!(matches!(&errors[..], [error] if error.contains("the cause")), "{errors:?}");
    });
}
