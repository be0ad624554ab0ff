//! Turning a description into a job, and getting it to the queue or to the timer.

use super::TaskBuilder;
use crate::engine::Patience;
use crate::error::{Refusal, SubmitError};
use crate::pool::SharedPool;
use crate::schedule::AlarmId;
use crate::sync::{Arc, Deadline};
use crate::task::{Address, Extras, Offer, TaskHandle};

/// A task that is ready to be offered.
pub(super) struct Prepared<'a, F, T> {
    pool: &'a SharedPool,
    offer: Offer<F>,
    handle: TaskHandle<T>,
    route: Route,
}

enum Route {
    Queue,
    Delayed(Option<AlarmId>),
    Refused(Refusal),
}

impl<'a> TaskBuilder<'a> {
    pub(super) fn once<F, T>(self, f: F) -> Prepared<'a, F, T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        self.prepare(|home, extras| Offer::with_handle(f, home, Some(extras)))
    }

    pub(super) fn prepare<F, T>(
        self,
        make: impl FnOnce(Address, Box<Extras>) -> (Offer<F>, TaskHandle<T>),
    ) -> Prepared<'a, F, T> {
        let pool = self.pool;
        let (engine, timer) = (&pool.engine, &pool.kit.timer);
        let mut extras = pool.ambient_extras().unwrap_or_default();
        extras.name = self.name;
        extras.priority = self.priority;
        if let Some(key) = self.key {
            extras.lane = Some(key.lane());
            extras.wraps.push(Box::new(key));
        }
        let (offer, handle) = make(engine.address(), extras);
        if self.delay.or(self.expires_in).or(self.timeout).is_none() {
            return Prepared { pool, offer, handle, route: Route::Queue };
        }
        if let Err(cause) = timer.start(engine) {
            let refusal = Refusal::Spawn(Arc::new(cause));
            engine.count_refusal(&refusal);
            return Prepared { pool, offer, handle, route: Route::Refused(refusal) };
        }
        let mut route = Route::Queue;
        let offer = offer.with_extras(|extras| {
            if let Some(delay) = self.delay {
                route = Route::Delayed(timer.delay(extras, delay));
            }
            if let Some(period) = self.period {
                timer.repeat(extras, period);
            }
            if let Some(limit) = self.timeout {
                timer.time_out(extras, handle.task(), limit);
            }
            if let Some(time) = self.expires_in {
                timer.expire(extras, handle.task(), Deadline::after(time));
            }
        });
        Prepared { pool, offer, handle, route }
    }
}

impl<F, T> Prepared<'_, F, T> {
    pub(super) fn send(self, patience: Patience) -> Result<TaskHandle<T>, SubmitError<F>> {
        let Self { pool, mut offer, handle, route } = self;
        let slot = &mut offer.slot();
        let answer = match route {
            Route::Queue => pool.engine.admit(slot, patience, &mut |_| false),
            Route::Delayed(alarm) => pool.kit.timer.admit(&pool.engine, slot, handle.task(), alarm),
            Route::Refused(refusal) => Err(refusal),
        };
        offer.conclude(answer).map(|()| handle)
    }

    pub(super) async fn send_async(self) -> Result<TaskHandle<T>, SubmitError<F>> {
        match self.route {
            Route::Queue => self.pool.offer_async(self.offer, self.handle).await,
            // The other routes never wait.
            _ => self.send(Patience::None),
        }
    }
}
