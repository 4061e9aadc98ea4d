//! Draws the speedups as an SVG chart.

use crate::report::format_ratio;

/// Renders an SVG bar chart on a logarithmic scale. `speedups` has each call's name and its speedup on SQLite.
pub fn render_chart(speedups: &[(&str, Option<f64>)]) -> String {
    let compute_x = |speedup: f64| 240.0 + speedup.max(1.0).log10() * 110.0;
    let bottom = 44 + speedups.len() * 18;
    let mut shapes = vec![
        r#"<text x="10" y="20" font-weight="bold">Times as fast as the fastest Hive, on SQLite</text>"#.to_owned(),
    ];
    for tick in [1.0, 10.0, 100.0, 1000.0, 10_000.0] {
        let (x, label_y) = (compute_x(tick), bottom + 14);
        shapes.push(format!(r##"<path d="M{x} 36V{bottom}" stroke="#ccc"/><text x="{x}" y="{label_y}" text-anchor="middle">{tick}×</text>"##));
    }
    for ((name, speedup), top) in speedups.iter().zip((42..).step_by(18)) {
        let speedup = speedup.unwrap_or(1.0);
        let (bar_end_x, text_y, colour) =
            (compute_x(speedup), top + 10, if speedup < 10.0 { "#999" } else { "#c98a04" });
        shapes.push(format!(r#"<text x="232" y="{text_y}" text-anchor="end">{name}</text>"#));
        shapes.push(format!(r#"<path d="M240 {top}H{bar_end_x:.0}v12H240z" fill="{colour}"/>"#));
        shapes.push(format!(r#"<text x="{:.0}" y="{text_y}">{}</text>"#, bar_end_x + 5.0, format_ratio(Some(speedup))));
    }
    let size = format!(r#"width="800" height="{}""#, bottom + 24);
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" {size} font-family=\"sans-serif\" font-size=\"12\">\n\
         <rect {size} fill=\"white\"/>\n{}\n</svg>\n",
        shapes.join("\n")
    )
}
