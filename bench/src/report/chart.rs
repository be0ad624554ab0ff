//! A panel of bars for each of a few rows.

use std::path::Path;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::numbers::figure;
use super::row::Row;
use crate::workload::{EBBPOOL, IN_CHUNKS, NO_POOL};

const FONT: &str = "sans-serif";
const OURS: RGBColor = RGBColor(0, 114, 178);
const PEER: RGBColor = RGBColor(170, 176, 184);

pub fn draw(rows: &[&Row], path: &Path) -> Result<()> {
    let page = SVGBackend::new(path, (1040, 720)).into_drawing_area();
    page.fill(&WHITE)?;
    let panels = page.split_evenly((rows.len().div_ceil(2), 2));
    let most_bars = rows.iter().map(|row| row.peers().len() + 1).max().unwrap_or(1);
    for (row, area) in rows.iter().zip(&panels) {
        panel(row, most_bars, area)?;
    }
    Ok(page.present()?)
}

/// Bars for the medians, best first, with a line from quartile to quartile.
fn panel(row: &Row, most_bars: usize, area: &DrawingArea<SVGBackend, Shift>) -> Result<()> {
    let mut scores: Vec<_> =
        row.scores.iter().filter(|s| ![NO_POOL, IN_CHUNKS].contains(&s.contender)).collect();
    scores.sort_by(|a, b| a.median.total_cmp(&b.median));
    let widest = scores.iter().map(|s| s.quartiles[1]).fold(0.0, f64::max);

    let text = |size: u32| TextStyle::from((FONT, size));
    area.draw_text(&row.about.replace('`', ""), &text(18), (14, 14))?;
    let subtitle = format!("{}; less is better", row.unit);
    area.draw_text(&subtitle, &text(15), (14, 36))?;
    let chart = ChartBuilder::on(area)
        .margin_top(56)
        .margin_left(110)
        .margin_right(60)
        .build_cartesian_2d(0.0..widest, most_bars as f64..0.0)?;
    let plot = chart.plotting_area();

    for (place, score) in scores.into_iter().enumerate() {
        let (y, [low, high]) = (place as f64 + 0.5, score.quartiles);
        let colour = match score.contender {
            EBBPOOL => OURS,
            _ => PEER,
        };
        let bar = [(0.0, y - 0.38), (score.median, y + 0.38)];
        plot.draw(&Rectangle::new(bar, colour.filled()))?;
        plot.draw(&PathElement::new([(low, y), (high, y)], BLACK))?;
        let label = |words: String, x, side, gap| {
            let style = text(15).pos(Pos::new(side, VPos::Center));
            plot.draw(&(EmptyElement::at((x, y)) + Text::new(words, (gap, 0), style)))
        };
        label(score.contender.into(), 0.0, HPos::Right, -6)?;
        label(figure(score.median), high, HPos::Left, 6)?;
    }
    Ok(())
}
