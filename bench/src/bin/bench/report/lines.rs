//! Line charts, one above the other on a shared axis.

use std::ops::Range;

use super::{
    svg::{Svg, WIDTH, colour},
    text::number,
};

const LEFT: f64 = 72.0;
const PLOT_WIDTH: f64 = WIDTH - LEFT - 130.0;
const PLOT_HEIGHT: f64 = 130.0;
const ABOVE_PLOT: f64 = 40.0;
const PANEL_HEIGHT: f64 = ABOVE_PLOT + PLOT_HEIGHT + 20.0;

pub(crate) struct Series {
    pub(crate) name: String,
    pub(crate) points: Vec<(f64, f64)>,
}

pub(crate) struct Panel {
    pub(crate) title: &'static str,
    pub(crate) logarithmic: bool,
    pub(crate) series: Vec<Series>,
}

impl Panel {
    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        self.series.iter().flat_map(|series| series.points.iter().copied())
    }
}

/// The `band` is a named stretch of the shared axis, which is shaded.
pub(crate) fn draw(title: &str, panels: &[Panel], x_name: &str, band: Option<(&str, Range<f64>)>) -> String {
    let x_axis = Axis::linear(panels.iter().flat_map(Panel::points).map(|(x, _)| x));
    let x = |value| LEFT + x_axis.share(value) * PLOT_WIDTH;
    let mut svg = Svg::default();
    for (position, panel) in panels.iter().enumerate() {
        let top = position as f64 * PANEL_HEIGHT + ABOVE_PLOT;
        let values = panel.points().map(|(_, y)| y);
        let y_axis = if panel.logarithmic { Axis::logarithmic(values) } else { Axis::linear(values) };
        let y = |value| top + (1.0 - y_axis.share(value)) * PLOT_HEIGHT;

        svg.text((LEFT, top - 12.0), "start", "title", panel.title);
        if let Some((name, band)) = &band {
            svg.rect((x(band.start), top), (x(band.end) - x(band.start), PLOT_HEIGHT), "band");
            svg.text((x(band.start.midpoint(band.end)), top - 5.0), "middle", "faint", name);
        }
        for &tick in &y_axis.ticks {
            svg.rect((LEFT, y(tick)), (PLOT_WIDTH, 1.0), "grid");
            svg.text((LEFT - 8.0, y(tick) + 4.0), "end", "faint", &number(tick));
        }
        for &tick in &x_axis.ticks {
            svg.text((x(tick), top + PLOT_HEIGHT + 17.0), "middle", "faint", &number(tick));
        }
        for (n, series) in panel.series.iter().enumerate() {
            svg.polyline(series.points.iter().map(|point| (x(point.0), y(point.1))), &colour(n));
            let (key_x, key_y) = (LEFT + PLOT_WIDTH + 14.0, top + 10.0 + 18.0 * n as f64);
            svg.rect((key_x, key_y - 6.0), (14.0, 4.0), &format!("mark {}", colour(n)));
            svg.text((key_x + 20.0, key_y), "start", "", &series.name);
        }
    }
    let bottom = panels.len() as f64 * PANEL_HEIGHT;
    svg.text((LEFT + PLOT_WIDTH / 2.0, bottom + 16.0), "middle", "faint", x_name);
    svg.finish(title, bottom + 30.0)
}

/// Runs from its first tick to its last.
struct Axis {
    ticks: Vec<f64>,
    scale: fn(f64) -> f64,
}

impl Axis {
    /// From zero, in at most five round steps.
    fn linear(values: impl Iterator<Item = f64>) -> Self {
        let most = values.reduce(f64::max).filter(|&most| most > 0.0).unwrap_or(1.0);
        let magnitude = 10_f64.powf((most / 5.0).log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|factor| factor * magnitude * 5.0 >= most).unwrap_or(10.0) * magnitude;
        Self { ticks: (0..=(most / step).ceil() as u32).map(|n| f64::from(n) * step).collect(), scale: |value| value }
    }

    /// In powers of ten.
    fn logarithmic(values: impl Iterator<Item = f64>) -> Self {
        let powers: Vec<i32> = values.filter(|&value| value > 0.0).map(|value| value.log10().floor() as i32).collect();
        let (least, most) = (powers.iter().min().unwrap_or(&0), powers.iter().max().unwrap_or(&0));
        Self { ticks: (*least..=most + 1).map(|power| 10_f64.powi(power)).collect(), scale: f64::log10 }
    }

    /// How far along the axis a value lies, from 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let [first, last, value] = [self.ticks[0], self.ticks[self.ticks.len() - 1], value].map(self.scale);
        ((value - first) / (last - first)).clamp(0.0, 1.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linear_axis_covers_its_values_in_round_steps() {
        let axis = Axis::linear([120.0, 730.0].into_iter());
        assert_eq!(axis.ticks, [0.0, 200.0, 400.0, 600.0, 800.0]);
        assert_eq!(axis.share(200.0), 0.25);
        assert_eq!(Axis::linear([0.0].into_iter()).share(0.0), 0.0);
    }

    #[test]
    fn a_logarithmic_axis_covers_its_values_in_powers_of_ten() {
        let axis = Axis::logarithmic([3.0, 45.0].into_iter());
        assert_eq!(axis.ticks, [1.0, 10.0, 100.0]);
        assert_eq!(axis.share(10.0), 0.5);
    }
}
