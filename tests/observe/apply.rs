//! Changing a running pool with a `Config`.

use ebbpool::{OnFull, Pool, Queue};
use serde_json::json;

use crate::config::config;
use crate::support::*;

fn size(pool: &Pool) -> (usize, usize) {
    let now = pool.snapshot();
    (now.core_threads, now.max_threads)
}

#[test]
fn every_live_setting_changes_in_one_step() {
    // Alone, the core, the queue or the policy would each be refused.
    let pool = sized(1, 2, Queue::HandOff).build().unwrap();
    let wanted = config(
        "name = 'ebbpool'\ncore_threads = 4\nmax_threads = 8\nkeep_alive = '5s'\ncore_timeout = true
        queue = 'unbounded'\ngrowth = 'threads-first'\non_full = 'discard-oldest'\nmax_delayed = 3
        max_queued_per_key = 2\nauto_size = 'on'\nmax_wait = '1 min'\nmax_running_per_key = 3",
    );
    pool.share().apply(&wanted).unwrap();
    assert_eq!(json!(pool.config()), json!(wanted));
}

#[test]
fn a_saturated_pool_grows_at_once_and_ebbs_again() {
    watched(|| {
        let pool = tiny(OnFull::Block).build().unwrap();
        let gate = occupy(&pool, 1);
        pool.execute(gate.hold()).unwrap();
        let (shared, task) = (pool.share(), gate.hold());
        let submitter = blocked(move || shared.execute(task).unwrap());
        pool.apply(&config("core_threads = 3\nmax_threads = 3")).unwrap();
        gate.reached_by(3);
        submitter.join().unwrap();
        gate.open();
        pool.apply(&config("core_threads = 1\nmax_threads = 3\nkeep_alive = '1ms'")).unwrap();
        settles_at(&pool, 1);
    });
}

#[test]
fn a_refused_config_changes_nothing() {
    let pool = sized(2, 4, Queue::Bounded(8)).name("db").build().unwrap();
    let before = json!(pool.config());
    for (mistake, setting) in [
        ("core_threads = 5", "core_threads"),
        ("max_threads = 0", "max_threads"),
        ("queue = 'unbounded'", "queue"),
        ("queue = 0\non_full = 'discard-oldest'", "on_full"),
        ("name = 'web'", "name"),
        ("stack_size = 65536", "stack_size"),
    ] {
        let error = pool.apply(&config(&format!("keep_alive = '1s'\n{mistake}"))).unwrap_err();
        assert_eq!(error.setting(), setting);
        assert_eq!(json!(pool.config()), before, "after {mistake}");
    }
}

#[test]
fn the_name_and_the_stack_size_may_be_repeated_but_not_changed() {
    let file = config("name = 'db'\nstack_size = 1048576");
    let pool = file.build().unwrap();
    pool.apply(&file).unwrap();
    let message = pool.apply(&config("name = 'web'")).unwrap_err().to_string();
    assert_eq!(
        message,
        r#"name cannot change from "db" to "web" while the pool runs: change it back, or restart"#
    );
}

#[test]
fn an_absent_key_keeps_its_value() {
    watched(|| {
        let overflows = Counter::new();
        let bump = overflows.bumper();
        let pool = tiny(OnFull::custom(move |_| bump())).keep_alive(HOUR).build().unwrap();
        let mut expected = json!(pool.config());
        pool.apply(&config("max_delayed = 3")).unwrap();
        pool.apply(&pool.config()).unwrap();
        expected["max_delayed"] = json!(3);
        assert_eq!(json!(pool.config()), expected);
        let _gate = fill(&pool);
        pool.execute(do_nothing).unwrap();
        assert_eq!(overflows.get(), 1);
    });
}

#[test]
fn one_thread_count_resizes_a_fixed_pool_as_a_restart_would() {
    let pool = config("max_threads = 4").build().unwrap();
    for edit in ["max_threads = 8", "max_threads = 2", "core_threads = 6", "core_threads = 0"] {
        pool.apply(&config(edit)).unwrap();
        assert_eq!(size(&pool), size(&config(edit).build().unwrap()), "{edit}");
    }
}

#[test]
fn one_thread_count_leaves_the_other_alone_in_an_elastic_pool() {
    let pool = sized(2, 8, Queue::Bounded(1)).build().unwrap();
    pool.apply(&config("max_threads = 16")).unwrap();
    assert_eq!(size(&pool), (2, 16));
    pool.apply(&config("core_threads = 4")).unwrap();
    assert_eq!(size(&pool), (4, 16));
}

#[test]
fn nobody_sees_half_of_a_change() {
    watched(|| {
        let files = [1, 2].map(|n| config(&format!("max_threads = {n}\nqueue = {n}")));
        let pool = files[0].build().unwrap();
        race(3, |racer| {
            for _ in 0..500 {
                files.get(racer).inspect(|file| pool.apply(file).unwrap());
                let now = pool.snapshot();
                assert_eq!(now.queue, Queue::Bounded(now.max_threads));
            }
        });
    });
}

#[test]
fn one_thread_count_over_a_fixed_size_means_the_same_every_way() {
    for (file, size) in [("max_threads = 2", 2), ("core_threads = 8", 8), ("max_threads = 8", 8)] {
        let file: ebbpool::Config = toml::from_str(file).unwrap();
        let [applied, merged] = [(); 2].map(|()| Pool::fixed(4).build().unwrap());
        applied.apply(&file).unwrap();
        merged.apply(&file.clone().or(&merged.config())).unwrap();
        for pool in [applied, merged, Pool::fixed(4).config(&file).build().unwrap()] {
            let now = pool.snapshot();
            assert_eq!((now.core_threads, now.max_threads), (size, size));
        }
    }
}
