//! Reads the recorder's output.

use anyhow::{Context, Result, bail};
use ebbpool::{Builder, OnFull, Queue};

use crate::support::{HOUR, sized};

pub struct Scenario<'a> {
    pub name: &'a str,
    pub core: usize,
    max: usize,
    queue: Queue,
    on_full: &'a str,
    pub steps: Vec<Step<'a>>,
}

pub struct Step<'a> {
    pub line: usize,
    pub action: &'a str,
    pub outcome: &'a str,
    pub seen: &'a str,
}

impl Scenario<'_> {
    pub fn builder(&self) -> Result<Builder> {
        let on_full = match self.on_full {
            "reject" => OnFull::Reject,
            "caller_runs" => OnFull::CallerRuns,
            "discard" => OnFull::Discard,
            "discard_oldest" => OnFull::DiscardOldest,
            other => bail!("unknown policy `{other}`"),
        };
        Ok(sized(self.core, self.max, self.queue).on_full(on_full).keep_alive(HOUR))
    }
}

pub fn parse(trace: &str) -> Result<Vec<Scenario<'_>>> {
    let mut scenarios = Vec::new();
    for (line, text) in (1..).zip(trace.lines()).filter(|(_, text)| !text.is_empty()) {
        if let Some(header) = text.strip_prefix("scenario ") {
            scenarios.push(parse_header(header).with_context(|| format!("line {line}"))?);
        } else if let (Some(scenario), &[action, outcome, seen]) =
            (scenarios.last_mut(), &text.split(" | ").collect::<Vec<_>>()[..])
        {
            scenario.steps.push(Step { line, action, outcome, seen });
        } else {
            bail!("line {line} is neither a header nor a step of a scenario: {text}");
        }
    }
    Ok(scenarios)
}

fn parse_header(header: &str) -> Result<Scenario<'_>> {
    let words: Vec<_> = header.split([' ', '=']).collect();
    let [name, "core", core, "max", max, "queue", queue, "on_full", on_full] = words[..] else {
        bail!("malformed header: {header}");
    };
    let queue = match queue {
        "unbounded" => Queue::Unbounded,
        "0" => Queue::HandOff,
        capacity => Queue::Bounded(capacity.parse()?),
    };
    Ok(Scenario { name, core: core.parse()?, max: max.parse()?, queue, on_full, steps: Vec::new() })
}
