//! Just enough SVG for two kinds of chart. They bring their own background, and follow the reader's theme.

pub(super) const WIDTH: f64 = 820.0;

const STYLE: &str = "
svg { font: 13px system-ui, sans-serif; color: #1f2328 }
.paper { fill: #fff } text { fill: currentColor } .title { font-weight: 600 } .faint { opacity: .72 }
.grid { fill: currentColor; opacity: .16 } .band { fill: currentColor; opacity: .08 }
.mark { fill: currentColor } polyline { fill: none; stroke: currentColor; stroke-width: 2; stroke-linejoin: round }
.c0 { color: #2f81d8 } .c1 { color: #d9822b } .c2 { color: #2a9d78 } .c3 { color: #c4609f } .c4 { color: #8a8f98 }
.c5 { color: #8f6fe0 } .c6 { color: #d65050 }
@media (prefers-color-scheme: dark) { svg { color: #e6edf3 } .paper { fill: #0d1117 } }
";

/// The class of the `n`th colour.
pub(super) fn colour(n: usize) -> String {
    format!("c{}", n % 7)
}

#[derive(Default)]
pub(super) struct Svg(String);

impl Svg {
    /// The anchor is `start`, `middle` or `end`.
    pub(super) fn text(&mut self, (x, y): (f64, f64), anchor: &str, class: &str, text: &str) {
        let text = escape(text);
        self.0 += &format!("<text x='{x:.1}' y='{y:.1}' text-anchor='{anchor}' class='{class}'>{text}</text>\n");
    }

    pub(super) fn rect(&mut self, (x, y): (f64, f64), (width, height): (f64, f64), class: &str) {
        self.0 += &format!("<rect x='{x:.1}' y='{y:.1}' width='{width:.1}' height='{height:.1}' class='{class}'/>\n");
    }

    pub(super) fn polyline(&mut self, points: impl Iterator<Item = (f64, f64)>, class: &str) {
        let points: Vec<_> = points.map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        self.0 += &format!("<polyline points='{}' class='{class}'/>\n", points.join(" "));
    }

    pub(super) fn finish(self, title: &str, height: f64) -> String {
        format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' \
             role='img'>\n<title>{}</title>\n<style>{STYLE}</style>\n\
             <rect width='100%' height='100%' class='paper'/>\n{}</svg>\n",
            escape(title),
            self.0
        )
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
