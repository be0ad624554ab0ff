//! Programs that must not compile, since each would let safe code race or dangle.
//!
//! Stable rustdoc does not check why a program fails. So each has a twin that does compile, and
//! differs only in the point at issue.

/// Two doctests: `shared` then `wrong` must not compile, and `shared` then `right` must.
macro_rules! twins {
    ($name:ident { $($shared:tt)* } wrong { $($wrong:tt)* } right { $($right:tt)* }) => {
        #[doc = program!("compile_fail", $($shared)* $($wrong)*)]
        #[doc = program!("no_run", $($shared)* $($right)*)]
        mod $name {}
    };
}

macro_rules! program {
    ($kind:literal, $($code:tt)*) => {
        concat!(
            "```", $kind, "\n",
            "use ebbpool::*;\n",
            "use std::{cell::Cell, hint::black_box, rc::Rc, sync::*, time::Duration};\n",
            // A generic function that nobody calls is checked, and no code is generated for it.
            "fn program<Unused>() {\n",
            "let (pool, time) = (Pool::new(), Duration::ZERO);\n",
            stringify!($($code)*),
            "\n}\n```\n",
        )
    };
}

/// Each `call` must refuse the `wrong` value of the variable `value`, and take the `right` one.
macro_rules! calls {
    ($group:ident: $wrong:expr, $right:expr; $($name:ident: $call:expr;)+) => {
        mod $group {
            $(twins!($name { let local = 0; }
                wrong { let value = $wrong; _ = $call; }
                right { let value = $right; _ = $call; }
            );)+
        }
    };
}

/// These may go anywhere. The types that may not are in `tests/behaviour/pool/types.rs`.
///
/// ```
/// use ebbpool::*;
///
/// macro_rules! shareable {
///     ($($type:ty),+) => { fn check<T: Send + Sync>() {} $(check::<$type>();)+ };
/// }
/// shareable!(
///     Pool, SharedPool, Builder, TaskBuilder, Scope, Worker, Inline, CancelGuard, FullHandler,
///     OnFull, Queue, Growth, Priority, State, Stats, TaskInfo, CancelOutcome,
///     Snapshot, ThreadSnapshot, RunningTask, SlowTask,
///     Cancelled, ConfigError, JoinError, JoinErrorKind, SubmitErrorKind,
///     Config, RunError, RunErrorKind, Unfinished
/// );
/// #[cfg(feature = "timings")]
/// check::<(Timings, Percentiles)>();
/// ```
///
/// So may a `WorkerLocal`, whatever its value is.
///
/// ```
/// fn check<T: Clone + Send + Sync>() {}
/// check::<ebbpool::WorkerLocal<std::rc::Rc<u8>, std::rc::Rc<u8>>>();
/// ```
///
/// The futures may move between threads, even if the closure and the result are not `Sync`.
///
/// ```
/// fn check(_: impl Future + Send) {}
/// let (pool, cell) = (ebbpool::Pool::new(), std::cell::Cell::new(0));
/// let (task, mut group) = (move || cell, pool.group());
/// check(pool.run(task.clone()));
/// check(pool.task().run(task.clone()));
/// check(pool.submit_async(task.clone()));
/// check(pool.task().submit_async(task.clone()));
/// check(group.submit_async(task.clone()));
/// check(group.next_async());
/// check(pool.submit(task).unwrap().cancel_on_drop());
/// check(pool.close_async(std::time::Duration::ZERO));
/// ```
mod auto_traits {}

// The calls below are those that reach `unsafe` code by a path of their own. The other ways to
// submit pass their closures on to these, so the compiler holds them to the same bounds.

calls! {
    a_capture_is_send: Rc::new(0), Cell::new(0);
    execute: pool.execute(move || drop(value));
    submit: pool.submit(move || drop(value));
    submit_async: pool.submit_async(move || drop(value));
    run: pool.run(move || drop(value));
    task_run: pool.task().run(move || drop(value));
    group_async: pool.group().submit_async(move || drop(value));
    worker_local: WorkerLocal::<(), ()>::new({ let value = Mutex::new(value); move || Ok(_ = black_box(&value)) });
    periodic: pool.task().at_fixed_rate(time, move || _ = black_box(&value));
    job: Job::new(move || drop(value));
    job_with_handle: Job::with_handle(move || drop(value));
    on_done: Job::with_handle(|| ()).1.on_done(move |_| drop(value));
    scoped_execute: pool.scope(|scope| scope.execute(move || drop(value)).is_ok());
    scoped_submit: pool.scope(|scope| scope.submit(move || drop(value)).is_ok());
    scoped_item: pool.scope(|scope| scope.map([value], drop).count());
}

calls! {
    a_result_is_send: || Rc::new(0), || Cell::new(0);
    submit: pool.submit(value);
    job_with_handle: Job::with_handle(value);
    run: pool.run(value);
    group: pool.group().submit(value);
    group_async: pool.group().submit_async(value);
    scoped_try_map: pool.scope(|scope| scope.try_map(0..1, |_| std::io::Result::Ok(value())).count());
    scoped_submit: pool.scope(|scope| scope.submit(value).is_ok());
    scoped_map: pool.scope(|scope| scope.map(0..1, |_| value()).count());
}

calls! {
    what_threads_share_is_sync: Cell::new(0), Mutex::new(0);
    scoped_borrow: pool.scope(|scope| scope.execute(|| _ = black_box(&value)).is_ok());
    map: pool.map(0..1, move |_| _ = black_box(&value));
    try_map: pool.try_map(0..1, move |_| std::io::Result::Ok(_ = black_box(&value)));
    worker_local: WorkerLocal::<(), ()>::new(move || Ok(_ = black_box(&value)));
    scoped_map: pool.scope(|scope| scope.map(0..1, move |_| _ = black_box(&value)).count());
}

calls! {
    outside_a_scope_nothing_borrows: &local, &0;
    execute: pool.execute(move || _ = black_box(value));
    submit: pool.submit(move || *value);
    submit_async: pool.submit_async(move || *value);
    periodic: pool.task().at_fixed_rate(time, move || _ = black_box(value));
    job: Job::new(move || _ = black_box(value));
    job_with_handle: Job::with_handle(move || *value);
    run: pool.run(move || *value);
    group: pool.group().submit(move || *value);
    group_async: pool.group().submit_async(move || *value);
    try_map: pool.try_map([value], |item| std::io::Result::Ok(*item));
    map: pool.map([value], |item| *item);
    on_done: Job::with_handle(|| ()).1.on_done(move |_| _ = black_box(value));
}

twins!(a_lent_result_does_not_outlive_its_handle {
    let handle = Job::with_handle(String::new).1;
    let text = handle.wait().unwrap();
} wrong {
    drop(handle);
    black_box(text);
} right {
    black_box(text);
    drop(handle);
});

twins!(a_lent_value_does_not_leave_its_worker_local {
    let local = WorkerLocal::<u8, ()>::new(|| Ok(0));
} wrong {
    _ = local.with(|value| Ok(value));
} right {
    _ = local.with(|value| Ok(*value));
});

mod scope {
    twins!(a_task_cannot_borrow_a_local_of_the_body {} wrong {
        pool.scope(|scope| { let local = 0; scope.execute(|| _ = black_box(&local)).unwrap() });
    } right {
        let local = 0;
        pool.scope(|scope| scope.execute(|| _ = black_box(&local)).unwrap());
    });

    twins!(a_subtask_cannot_borrow_a_local_of_its_parent {} wrong {
        pool.scope(|scope| {
            scope.execute(|| { let local = 0; _ = scope.submit(|| *black_box(&local)) }).unwrap()
        });
    } right {
        pool.scope(|scope| {
            scope.execute(|| { let local = 0; _ = scope.submit(move || local) }).unwrap()
        });
    });

    twins!(a_map_cannot_borrow_a_local_of_the_body {} wrong {
        pool.scope(|scope| { let items = [0]; scope.map(&items, |item| *item).count() });
    } right {
        let items = [0];
        pool.scope(|scope| scope.map(&items, |item| *item).count());
    });

    twins!(two_tasks_cannot_change_one_value { let (mut a, mut b) = (0, 0); } wrong {
        pool.scope(|scope| scope.execute(|| a += 1).is_ok() && scope.execute(|| a += 1).is_ok());
    } right {
        pool.scope(|scope| scope.execute(|| a += 1).is_ok() && scope.execute(|| b += 1).is_ok());
    });

    twins!(the_body_cannot_read_what_a_task_changes { let mut count = 0; } wrong {
        pool.scope(|scope| { _ = scope.execute(|| count += 1); black_box(count) });
    } right {
        pool.scope(|scope| _ = scope.execute(|| count += 1));
        black_box(count);
    });

    twins!(the_scope_is_not_returned {} wrong {
        pool.scope(|scope| { black_box(scope) });
    } right {
        pool.scope(|scope| { black_box(scope); });
    });

    twins!(the_scope_is_not_kept_in_an_outer_variable { let mut kept = None; } wrong {
        pool.scope(|scope| kept = Some(scope));
    } right {
        pool.scope(|scope| kept = Some(format!("{scope:?}")));
    });

    twins!(the_scope_does_not_go_to_an_unscoped_task {} wrong {
        pool.scope(|scope| pool.execute(move || _ = black_box(scope)).is_ok());
    } right {
        pool.scope(|scope| scope.execute(move || _ = black_box(scope)).is_ok());
    });

    twins!(the_scope_does_not_leave_in_a_result {} wrong {
        pool.scope(|scope| scope.submit(move || { black_box(scope) }).unwrap());
    } right {
        pool.scope(|scope| scope.submit(move || { black_box(scope); }).unwrap());
    });

    twins!(a_map_does_not_leave_its_scope {} wrong {
        _ = pool.scope(|scope| scope.map(0..1, drop));
    } right {
        _ = pool.scope(|scope| scope.map(0..1, drop).count());
    });

    twins!(a_try_map_does_not_leave_its_scope {} wrong {
        _ = pool.scope(|scope| scope.try_map(0..1, std::io::Result::Ok));
    } right {
        _ = pool.scope(|scope| scope.try_map(0..1, std::io::Result::Ok).count());
    });

    twins!(a_guard_does_not_outlive_what_its_result_borrows {
        let text = String::new();
        let guard = pool.scope(|scope| scope.submit(|| &text).unwrap().cancel_on_drop());
    } wrong {
        drop(text);
    } right {
        drop(guard);
        drop(text);
    });

    twins!(a_handle_does_not_outlive_what_its_result_borrows {
        let text = String::new();
        let handle = pool.scope(|scope| scope.submit(|| &text).unwrap());
    } wrong {
        drop(text);
    } right {
        drop(handle);
        drop(text);
    });

    twins!(a_result_that_borrows_does_not_go_to_a_callback {
        let local = 0;
    } wrong {
        pool.scope(|scope| scope.submit(|| &local).unwrap().on_done(drop));
    } right {
        pool.scope(|scope| scope.submit(|| local).unwrap().on_done(drop));
    });

    twins!(the_life_of_the_tasks_cannot_shrink {} wrong {
        fn cast<'a, 'b: 'a, 'env>(scope: &'a Scope<'b, 'env>) -> &'a Scope<'a, 'env> { scope }
    } right {
        fn cast<'a, 'b: 'a, 'env>(scope: &'a Scope<'b, 'env>) -> &'a Scope<'b, 'env> { scope }
    });

    twins!(the_life_of_the_borrows_cannot_shrink {} wrong {
        fn cast<'a, 'b, 'env: 'b>(scope: &'a Scope<'a, 'env>) -> &'a Scope<'a, 'b> { scope }
    } right {
        fn cast<'a, 'b, 'env: 'b>(scope: &'a Scope<'a, 'env>) -> &'a Scope<'a, 'env> { scope }
    });
}
