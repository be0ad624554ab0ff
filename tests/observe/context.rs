//! Thread-local context, captured on submit and restored round the task.

use std::cell::Cell;

use ebbpool::{Builder, Executor, Job, OnFull, Pool};

use crate::support::*;

thread_local!(static REQUEST: Cell<u32> = const { Cell::new(0) });

fn request() -> u32 {
    REQUEST.get()
}

fn carrying(builder: Builder) -> Pool {
    let restore = |&request: &u32| {
        let former = REQUEST.replace(request);
        OnDrop::new(move || REQUEST.set(former))
    };
    builder.context(request, restore).build().unwrap()
}

#[test]
fn each_task_has_the_context_of_its_own_submit() {
    watched(|| {
        let pool = carrying(Pool::single());
        let gate = occupy(&pool, 1);
        let handles = [1, 2, 3].map(|id| {
            REQUEST.set(id);
            pool.submit(request).unwrap()
        });
        gate.open();
        assert_eq!(handles.map(|handle| handle.join().unwrap()), [1, 2, 3]);
    });
}

#[test]
fn every_way_to_submit_carries_it() {
    watched(|| {
        let (pool, seen) = (carrying(Pool::single()), Log::new());
        let look = || seen.recorder(request);
        REQUEST.set(7);
        pool.execute(look()).unwrap();
        _ = pool.try_submit(look()).unwrap();
        pool.execute_timeout(HOUR, look()).unwrap();
        pool.execute_job(Job::with_handle(look()).0).unwrap();
        _ = futures_executor::block_on(pool.submit_async(look())).unwrap();
        _ = pool.invoke_all([look()]);
        pool.task().name("named").key(1).execute(look()).unwrap();
        pool.task().delay(BRIEF).submit(look()).unwrap().join().unwrap();
        drop(pool);
        assert_eq!(seen.items(), [7; 8]);
    });
}

#[test]
fn it_covers_the_hooks_and_is_gone_after_a_panic() {
    watched(|| {
        let seen = Log::new();
        let [before, after, stop] = [(); 3].map(|()| seen.recorder(request));
        let builder = Pool::single().before_task(move |_| before()).after_task(move |_| after());
        let pool = carrying(builder.on_thread_stop(stop));
        REQUEST.set(7);
        pool.execute(panicking("in a context")).unwrap();
        drop(pool);
        assert_eq!(seen.items(), [7, 7, 0]);
    });
}

#[test]
fn a_task_that_runs_on_its_caller_leaves_the_callers_context_alone() {
    watched(|| {
        let pool = carrying(tiny(OnFull::CallerRuns));
        let _gate = fill(&pool);
        REQUEST.set(7);
        assert_eq!(pool.submit(|| REQUEST.replace(8)).unwrap().join().unwrap(), 7);
        assert_eq!(request(), 7);
    });
}

#[test]
fn several_contexts_nest_in_the_order_given() {
    watched(|| {
        let steps = Log::new();
        let step = |enter, leave| {
            let steps = steps.clone();
            move |(): &()| {
                steps.push(enter);
                OnDrop::new(steps.writer(leave))
            }
        };
        let pool = Pool::single().context(|| (), step("(", ")")).context(|| (), step("[", "]"));
        let pool = pool.build().unwrap();
        pool.submit(steps.writer("task")).unwrap().join().unwrap();
        assert_eq!(steps.items().concat(), "([task])");
    });
}

#[test]
fn a_context_that_panics_costs_neither_the_task_nor_the_other_contexts() {
    watched(|| {
        let bomb = || OnDrop::new(|| planned_panic("a context's destructor"));
        let pool = carrying(
            Pool::single()
                .context(|| planned_panic::<()>("a capture"), |()| ())
                .context(|| (), |()| planned_panic::<()>("a restore"))
                .context(bomb, move |_| bomb()),
        );
        REQUEST.set(7);
        assert_eq!(pool.submit(request).unwrap().join().unwrap(), 7);
        still_works(&pool);
    });
}
