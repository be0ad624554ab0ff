//! A task's name, wherever it shows.

use ebbpool::{OnFull, Pool, SubmitErrorKind, TaskInfo};

use crate::support::*;

fn name_logger(log: &Log<String>) -> impl Fn(&TaskInfo) + use<> {
    let log = log.clone();
    move |task| log.push(task.name().unwrap_or("-").to_owned())
}

#[test]
fn every_way_to_submit_carries_the_name_to_both_hooks() {
    watched(|| {
        let (before, after) = (Log::new(), Log::new());
        let pool = Pool::single().before_task(name_logger(&before)).after_task(name_logger(&after));
        let pool = pool.build().unwrap();
        pool.task().name("a").execute(do_nothing).unwrap();
        _ = pool.task().name(String::from("b")).submit(do_nothing).unwrap();
        pool.task().name("c").try_execute(do_nothing).unwrap();
        _ = pool.task().name("d").try_submit(do_nothing).unwrap();
        pool.task().name("e").execute_timeout(HOUR, do_nothing).unwrap();
        _ = pool.task().name("f").submit_timeout(HOUR, do_nothing).unwrap();
        _ = futures_executor::block_on(pool.task().name("g").submit_async(do_nothing)).unwrap();
        pool.execute(do_nothing).unwrap();
        drop(pool);
        assert_eq!(before.items().concat(), "abcdefg-");
        assert_eq!(after.items(), before.items());
    });
}

#[test]
fn the_jobs_from_shutdown_now_can_be_told_apart() {
    watched(|| {
        let pool = Pool::single().build().unwrap();
        let _gate = occupy(&pool, 1);
        pool.task().name("first").execute(do_nothing).unwrap();
        pool.execute(do_nothing).unwrap();
        _ = pool.task().name("third").submit(returning(3)).unwrap();
        let jobs = pool.shutdown_now();
        let names: Vec<_> = jobs.iter().map(|job| job.name()).collect();
        assert_eq!(names, [Some("first"), None, Some("third")]);
    });
}

#[test]
fn a_task_keeps_its_name_when_the_pool_is_full() {
    watched(|| {
        let seen = Log::new();
        let pool = tiny(OnFull::CallerRuns).before_task(name_logger(&seen)).build().unwrap();
        let _gate = fill(&pool);
        pool.task().name("on the caller").execute(do_nothing).unwrap();
        let log = seen.clone();
        pool.set_on_full(OnFull::custom(move |job| log.push(job.name().unwrap().into()))).unwrap();
        pool.task().name("in the handler").execute(do_nothing).unwrap();
        assert_eq!(seen.items(), ["-", "on the caller", "in the handler"]);
    });
}

#[test]
fn a_refused_named_task_comes_back_unrun() {
    watched(|| {
        let pool = tiny(OnFull::Reject).build().unwrap();
        let _gate = fill(&pool);
        let refused = pool.task().name("late").submit(returning(7)).unwrap_err();
        assert_eq!(refused.kind(), SubmitErrorKind::Full);
        assert_eq!(refused.into_inner()(), 7);
    });
}
