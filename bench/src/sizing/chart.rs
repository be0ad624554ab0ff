//! The threads and the throughput of each pool, while the load changes.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::contender::Contender;
use super::outcome::Outcome;
use super::record::{TICK, Tick};
use super::tables::percent;

const FONT: &str = "sans-serif";
const OURS: RGBColor = RGBColor(0, 114, 178);
const OURS_PALE: RGBColor = RGBColor(165, 205, 232);
const FIXED: [RGBColor; 4] = [
    RGBColor(120, 126, 134),
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
];
const SHADE: RGBColor = RGBColor(243, 244, 246);
/// The time over which a point of `auto`'s throughput is taken.
const SPAN: f64 = 0.5;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

struct Line {
    points: Vec<(f64, f64)>,
    style: ShapeStyle,
    label: String,
}

pub fn draw(outcome: &Outcome, path: &Path) -> Result<()> {
    let page = SVGBackend::new(path, (960, 600)).into_drawing_area();
    page.fill(&WHITE)?;
    let (top, bottom) = page.split_vertically(320);
    panel(&top, outcome, "Threads", &threads(outcome))?;
    let title = "Throughput, as % of the best fixed size for each load";
    panel(&bottom, outcome, title, &throughputs(outcome))?;
    Ok(page.present()?)
}

fn fixed_sizes(outcome: &Outcome) -> impl Iterator<Item = (usize, ShapeStyle)> {
    let sizes = outcome.sweeps[0].fixed().into_iter().map(|(size, _)| size);
    sizes.zip(FIXED.iter().cycle().map(|colour| colour.stroke_width(2)))
}

fn threads(outcome: &Outcome) -> Vec<Line> {
    let fixed = fixed_sizes(outcome).map(|(size, style)| Line {
        points: vec![(0.0, size as f64), (outcome.scenario.secs(), size as f64)],
        style,
        label: format!("fixed {size}"),
    });
    let auto = |label: &str, style, value: fn(&Tick) -> usize| {
        let ticks = outcome.auto.ticks.iter().zip(1..);
        let points = ticks.map(|(tick, n)| (f64::from(n) * TICK, value(tick) as f64));
        Line { points: points.collect(), style, label: label.into() }
    };
    let alive = auto("auto, with idle ones", OURS_PALE.stroke_width(2), |tick| tick.threads);
    let limit = auto("auto, limit", OURS.stroke_width(3), |tick| tick.limit);
    fixed.chain([alive, limit]).collect()
}

fn throughputs(outcome: &Outcome) -> Vec<Line> {
    let scenario = &outcome.scenario;
    let label = |pool| format!("{pool}: {}", percent(outcome.share(pool)));
    let mut lines = Vec::new();
    for (size, style) in fixed_sizes(outcome) {
        let (pool, mut points) = (Contender::Fixed(size), Vec::new());
        for phase in 0..scenario.phases.len() {
            if let Some(share) = outcome.share_in(phase, pool) {
                points.extend([phase, phase + 1].map(|at| (scenario.start_of(at), 100.0 * share)));
            }
        }
        lines.push(Line { points, style, label: label(pool) });
    }
    let mut points = Vec::new();
    for (index, (phase, sweep)) in scenario.phases.iter().zip(&outcome.sweeps).enumerate() {
        for span in 0..(phase.secs / SPAN) as u32 {
            let from = scenario.start_of(index) + f64::from(span) * SPAN;
            points.push((from + SPAN / 2.0, 100.0 * outcome.auto.rate(from, SPAN) / sweep.best()));
        }
    }
    lines.push(Line { points, style: OURS.stroke_width(3), label: label(Contender::Auto) });
    lines
}

fn panel(area: &Area, outcome: &Outcome, title: &str, lines: &[Line]) -> Result<()> {
    let scenario = &outcome.scenario;
    let text = |size: u32| TextStyle::from((FONT, size));
    let highest = lines.iter().flat_map(|line| &line.points).map(|&(_, y)| y).fold(1.0, f64::max);
    let top = highest * 1.15;
    area.draw_text(title, &text(20), (14, 12))?;
    let mut chart = ChartBuilder::on(area)
        .margin_top(40)
        .margin_right(190)
        .x_label_area_size(30)
        .y_label_area_size(50)
        .build_cartesian_2d(0.0..scenario.secs(), 0.0..top)?;

    for (index, phase) in scenario.phases.iter().enumerate() {
        let (plot, start) = (chart.plotting_area(), scenario.start_of(index));
        if index % 2 == 1 {
            plot.draw(&Rectangle::new([(start, 0.0), (start + phase.secs, top)], SHADE.filled()))?;
        }
        let style = text(17).pos(Pos::new(HPos::Center, VPos::Top));
        plot.draw(&Text::new(phase.name.clone(), (start + phase.secs / 2.0, top * 0.98), style))?;
    }
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style(text(15))
        .x_labels(6)
        .y_labels(6)
        .x_label_formatter(&|secs| format!("{secs:.0} s"))
        .y_label_formatter(&|value| format!("{value:.0}"))
        .draw()?;

    for line in lines {
        chart.plotting_area().draw(&PathElement::new(line.points.clone(), line.style))?;
    }
    for (line, y) in lines.iter().rev().zip((55..).step_by(24)) {
        area.draw(&PathElement::new([(782, y), (802, y)], line.style))?;
        area.draw_text(&line.label, &text(17).pos(Pos::new(HPos::Left, VPos::Center)), (808, y))?;
    }
    Ok(())
}
