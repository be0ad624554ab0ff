//! How urgent a task is.

/// Which of the queued tasks goes first. Tasks of one priority keep their order.
///
/// So that none starves, a priority that has been passed over 64 times in a row takes the next turn.
/// Priority gives no claim to room: a full pool blocks or refuses a high task as it does any other.
///
/// ```
/// use ebbpool::{Pool, Priority};
///
/// let pool = Pool::single().build()?;
/// let (log, order) = std::sync::mpsc::channel();
/// pool.pause();
/// for priority in [Priority::Low, Priority::High] {
///     let log = log.clone();
///     pool.task().priority(priority).execute(move || log.send(priority).unwrap())?;
/// }
/// pool.resume();
/// assert_eq!(order.recv()?, Priority::High);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Priority {
    /// After the others. [`DiscardOldest`](crate::OnFull::DiscardOldest) evicts these first.
    Low,
    /// The priority of a task that names none.
    #[default]
    Normal,
    /// Before the others.
    High,
}
