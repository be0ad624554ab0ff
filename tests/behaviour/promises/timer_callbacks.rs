//! The timer has few threads, and no user code on them makes a signal or a task late.

use std::pin::Pin;
use std::sync::mpsc;
use std::time::Duration;

use ebbpool::{JoinErrorKind, Pool, Queue, TaskBuilder};

use crate::support::*;

const MOST_CALLBACK_THREADS: usize = 44;
const SOON: Duration = Duration::from_millis(50);

/// A callback that is set late runs on the thread that sets it. This one does nothing there.
fn on_other_threads(
    callback: impl Fn() + Clone + Send + Sync + 'static,
) -> impl Fn() + Clone + Send + Sync + 'static {
    let setter = thread_id();
    move || {
        if thread_id() != setter {
            callback();
        }
    }
}

/// A pool with free threads, in which tasks can expire because their key is busy.
struct Setup {
    _busy_key: Gate,
    pool: Pool,
}

/// User code that an expiry calls.
#[derive(Clone, Copy, Debug)]
enum Callback {
    OnDone,
    Destructor,
    Waker,
}

const CALLBACKS: [Callback; 3] = [Callback::OnDone, Callback::Destructor, Callback::Waker];

impl Setup {
    fn new() -> Setup {
        let pool = sized(64, 64, Queue::Unbounded).build().unwrap();
        Setup { _busy_key: occupy_key(&pool, 1), pool }
    }

    fn expiring(&self) -> TaskBuilder<'_> {
        self.pool.task().key(1).expires_in(SOON)
    }

    /// Submits tasks that each call `f` as they expire. The result keeps their wakers in place.
    fn expire(
        &self,
        tasks: usize,
        callback: Callback,
        f: impl Fn() + Clone + Send + Sync + 'static,
    ) -> impl Sized {
        let mut awaited = Vec::new();
        for f in vec![on_other_threads(f); tasks] {
            match callback {
                Callback::OnDone => {
                    self.expiring().submit(do_nothing).unwrap().on_done(move |_| f())
                }
                Callback::Destructor => self.expiring().execute(task_with_destructor(f)).unwrap(),
                Callback::Waker => {
                    let mut handle = self.expiring().submit(do_nothing).unwrap();
                    wake_with(Pin::new(&mut handle), f);
                    awaited.push(handle);
                }
            }
        }
        awaited
    }

    /// Starts tasks that time out, and whose `on_cancel` callbacks wait at the gate.
    fn time_out_into(&self, gate: &Gate, tasks: usize) {
        for hold in vec![gate.hold(); tasks] {
            let task = move || {
                let (call, called) = mpsc::channel();
                let hold = on_other_threads(hold);
                let _guard = ebbpool::on_cancel(move || {
                    hold();
                    _ = call.send(());
                });
                _ = called.recv();
            };
            self.pool.task().timeout(SOON).execute(task).unwrap();
        }
    }

    /// Sets a timer, and waits for its effect.
    fn wait_for(&self, event: Event) {
        let (pool, (send, receive)) = (&self.pool, mpsc::channel());
        let happened = move || _ = send.send(());
        let timed = pool.task().timeout(BRIEF);
        match event {
            Event::IsCancelled => {
                let task = || holds_within(HOUR, ebbpool::is_cancelled).then(happened);
                drop(timed.submit(task).unwrap());
            }
            Event::Sleep => drop(timed.submit(|| gets_signal().then(happened)).unwrap()),
            Event::OnCancel => {
                let task = move || {
                    let (call, called) = mpsc::channel();
                    let _guard = ebbpool::on_cancel(move || _ = call.send(()));
                    called.recv().map(|()| happened())
                };
                drop(timed.submit(task).unwrap());
            }
            Event::DelayedStart => pool.task().delay(BRIEF).execute(happened).unwrap(),
            Event::JoinOfExpired => {
                let handle = self.expiring().submit(do_nothing).unwrap();
                let expired = || failure(handle.join()) == JoinErrorKind::Expired;
                spawn_thread(|| expired().then(happened));
            }
        }
        assert!(receive.recv_timeout(PATIENCE).is_ok(), "{event:?} did not happen");
    }
}

/// What a timer causes.
#[derive(Clone, Copy, Debug)]
enum Event {
    IsCancelled,
    Sleep,
    OnCancel,
    DelayedStart,
    JoinOfExpired,
}

const EVENTS: [Event; 5] =
    [Event::IsCancelled, Event::Sleep, Event::OnCancel, Event::DelayedStart, Event::JoinOfExpired];

#[track_caller]
fn assert_few_threads_at(gate: &Gate) {
    let threads = gate.arrivals();
    assert!(threads <= MOST_CALLBACK_THREADS, "{threads} threads are inside callbacks");
}

/// A slow machine can hide a fault here, but not invent one.
fn give_time_to_start_threads(gate: &Gate) {
    until("a callback starts", || gate.arrivals() > 0);
    holds_within(6 * SOON, || gate.arrivals() > MOST_CALLBACK_THREADS);
}

#[test]
fn a_thousand_stuck_expiry_callbacks_use_few_threads() {
    each_case(CALLBACKS, |callback| {
        let (setup, gate) = (Setup::new(), Gate::new());
        let _awaited = setup.expire(1000, callback, gate.hold());
        give_time_to_start_threads(&gate);
        assert_few_threads_at(&gate);
        gate.open();
        until("every task has expired", || setup.pool.stats().expired == 1000);
    });
}

#[test]
fn stuck_expiry_and_timeout_callbacks_use_few_threads_together() {
    watched(|| {
        let (setup, gate) = (Setup::new(), Gate::new());
        setup.time_out_into(&gate, 60);
        let _awaited = setup.expire(40, Callback::OnDone, gate.hold());
        give_time_to_start_threads(&gate);
        assert_few_threads_at(&gate);
    });
}

#[test]
fn callbacks_that_wait_for_a_thread_all_run_before_the_drop_returns() {
    watched(|| {
        let (setup, gate, called) = (Setup::new(), Gate::new(), Counter::new());
        let setter = thread_id();
        for _ in 0..100 {
            let (hold, call) = (gate.hold(), called.bumper());
            setup.expiring().submit(do_nothing).unwrap().on_done(move |_| {
                if thread_id() != setter {
                    hold();
                }
                call();
            });
        }
        until("a callback starts", || gate.arrivals() > 0);
        drop((gate, setup));
        assert_eq!(called.get(), 100);
    });
}

#[test]
fn stuck_expiry_callbacks_delay_no_other_timer() {
    each_case(pairs(CALLBACKS, EVENTS), |(callback, event)| {
        let (setup, gate) = (Setup::new(), Gate::new());
        let _awaited = setup.expire(50, callback, gate.hold());
        until("a callback starts", || gate.arrivals() > 0);
        setup.wait_for(event);
        // A thread for each stuck callback would also get here.
        assert_few_threads_at(&gate);
    });
}

#[test]
fn stuck_on_cancel_callbacks_delay_no_other_signal() {
    each_case([Event::IsCancelled, Event::Sleep], |event| {
        let (setup, gate) = (Setup::new(), Gate::new());
        setup.time_out_into(&gate, 60);
        give_time_to_start_threads(&gate);
        setup.wait_for(event);
        assert_few_threads_at(&gate);
    });
}

#[test]
fn twenty_stuck_on_cancel_callbacks_delay_no_other_callback() {
    watched(|| {
        let (setup, gate) = (Setup::new(), Gate::new());
        setup.time_out_into(&gate, 20);
        give_time_to_start_threads(&gate);
        setup.wait_for(Event::OnCancel);
    });
}

#[test]
fn an_async_submitters_waker_that_blocks_delays_no_timeout() {
    each_case(["a delayed task falls due", "a queued task expires"], |cause| {
        let pool = sized(2, 2, Queue::Bounded(1)).build().unwrap();
        let (_busy, in_waker, signalled) = (occupy(&pool, 1), Gate::new(), Counter::new());
        let (started, signal) = (Counter::new(), signalled.bumper());
        let start = started.bumper();
        let timed = move || {
            start();
            holds_within(HOUR, ebbpool::is_cancelled).then(signal)
        };
        drop(pool.task().timeout(8 * SOON).submit(timed).unwrap());
        until("both threads are busy", || started.get() == 1);
        match cause {
            "a queued task expires" => pool.task().expires_in(SOON).execute(do_nothing).unwrap(),
            _ => {
                pool.execute(do_nothing).unwrap();
                pool.task().delay(SOON).execute(do_nothing).unwrap();
            }
        }
        let mut waiter = Box::pin(pool.submit_async(do_nothing));
        wake_with(waiter.as_mut(), on_other_threads(in_waker.hold()));
        until("the timeout comes", || signalled.get() == 1);
        in_waker.open();
    });
}
