//! The ways to start subtasks and to signal a task, as values that a table can list.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use ebbpool::{SharedPool, TaskHandle};

use crate::support::HOUR;

type Value = Box<dyn Any + Send>;
type Task = Arc<dyn Fn() -> Value + Send + Sync>;

/// A way to start subtasks and wait for them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Scope,
    ScopeMap,
    Map,
    UnorderedMap,
    Group,
    LimitedGroup,
    InvokeAll,
    InvokeAny,
    InvokeAllTimeout,
    InvokeAnyTimeout,
}

impl Way {
    /// In these, a worker can run the subtask that it waits for.
    pub const UNTIMED: [Way; 8] = [
        Way::Scope,
        Way::ScopeMap,
        Way::Map,
        Way::UnorderedMap,
        Way::Group,
        Way::LimitedGroup,
        Way::InvokeAll,
        Way::InvokeAny,
    ];

    /// In these, any of the subtasks can end the wait.
    pub const FOR_ANY: [Way; 4] =
        [Way::Group, Way::LimitedGroup, Way::UnorderedMap, Way::InvokeAny];

    pub fn all() -> impl Iterator<Item = Way> {
        Way::UNTIMED.into_iter().chain([Way::InvokeAllTimeout, Way::InvokeAnyTimeout])
    }

    /// Runs `task` as one subtask. It gives `None` if that was refused or failed.
    pub fn run<T: Send + 'static>(
        self,
        pool: &SharedPool,
        task: impl Fn() -> T + Clone + Send + Sync + 'static,
    ) -> Option<T> {
        self.run_many(pool, 1, task).pop()
    }

    /// Runs `task` as `count` subtasks, and returns the values of those that ran to their end.
    pub fn run_many<T: Send + 'static>(
        self,
        pool: &SharedPool,
        count: usize,
        task: impl Fn() -> T + Clone + Send + Sync + 'static,
    ) -> Vec<T> {
        let values = self.run_boxed(pool, count, Arc::new(move || Box::new(task())));
        values.into_iter().map(|value| *value.downcast().unwrap()).collect()
    }

    /// It has no type parameters, so that all the ways are compiled once and not for each caller.
    fn run_boxed(self, pool: &SharedPool, count: usize, task: Task) -> Vec<Value> {
        let tasks = vec![move || task(); count].into_iter();
        match self {
            Way::Scope => pool.scope(|scope| {
                let handles: Vec<_> = tasks.flat_map(|task| scope.submit(task)).collect();
                handles.into_iter().flat_map(TaskHandle::join).collect()
            }),
            Way::ScopeMap => {
                pool.scope(|scope| scope.map(tasks, |task| task()).flatten().collect())
            }
            Way::Map => pool.map(tasks, |task| task()).flatten().collect(),
            Way::UnorderedMap => pool.map(tasks, |task| task()).unordered().flatten().collect(),
            Way::Group | Way::LimitedGroup => {
                let mut group = pool.group();
                if self == Way::LimitedGroup {
                    group = group.limit(2);
                }
                tasks.for_each(|task| drop(group.submit(task)));
                group.flatten().collect()
            }
            Way::InvokeAll => pool.invoke_all(tasks).into_iter().flatten().collect(),
            Way::InvokeAllTimeout => {
                pool.invoke_all_timeout(HOUR, tasks).into_iter().flatten().collect()
            }
            Way::InvokeAny | Way::InvokeAnyTimeout => {
                // Each value is returned as an error, so that no subtask wins and all of them run.
                let tasks = tasks.map(|task| move || Err::<(), Value>(task()));
                let result = match self {
                    Way::InvokeAny => pool.invoke_any(tasks),
                    _ => pool.invoke_any_timeout(HOUR, tasks),
                };
                result.unwrap_err().into_errors().into_iter().flatten().collect()
            }
        }
    }
}

/// A source of the cancel signal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signal {
    Cancel,
    Timeout,
    ShutdownNow,
}

impl Signal {
    pub const ALL: [Signal; 3] = [Signal::Cancel, Signal::Timeout, Signal::ShutdownNow];

    /// Submits the task that will get this signal.
    pub fn submit<T: Send + 'static>(
        self,
        pool: &SharedPool,
        task: impl FnOnce() -> T + Send + 'static,
    ) -> TaskHandle<T> {
        match self {
            Signal::Timeout => pool.task().timeout(Duration::from_millis(50)).submit(task).unwrap(),
            _ => pool.submit(task).unwrap(),
        }
    }

    /// Sends the signal. A timeout needs no call, and may have come already.
    pub fn send<T>(self, pool: &SharedPool, handle: &TaskHandle<T>) {
        match self {
            Signal::Cancel => drop(handle.cancel()),
            Signal::Timeout => {}
            Signal::ShutdownNow => drop(pool.shutdown_now()),
        }
    }
}
