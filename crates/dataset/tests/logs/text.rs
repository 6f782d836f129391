//! One log, saved in the ways that people and instruments save text.

use cotangent_dataset::{csv_text, write_log};

use crate::support::*;

const ROWS: usize = 40;

fn body(separator: &str) -> String {
    swing_with("", ROWS, |_, row| joined(&row, separator))
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[track_caller]
fn assert_all_read(cases: Vec<(&str, Vec<u8>, &str)>) {
    let fault = |(name, bytes, options): (&str, Vec<u8>, &str)| {
        differs_from_swing(pendulum(bytes, options), ROWS, 1e-12)
            .map(|fault| format!("{name}: {fault}"))
    };
    let faults: Vec<String> = cases.into_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn separators_marks_encodings_and_line_ends() {
    let plain = swing_csv(ROWS);
    let german = plain.replace(',', ";").replace('.', ",");
    let quoted = |text: &str, old| {
        format!("\"{}\"", text.trim_end().replace(old, "\",\"").replace('\n', "\"\n\""))
    };
    let degrees = swing_with("t,theta [°],omega,tau\n", ROWS, |_, [t, q, v, u]| {
        joined(&[t, q.to_degrees(), v, u], ",")
    });
    let aligned = swing_with("  t  theta  omega  tau\n", ROWS, |_, row| {
        row.map(|v| format!("{v:>24}")).concat()
    });
    let cases: Vec<(&str, Vec<u8>)> = vec![
        ("semicolons", plain.replace(',', ";").into()),
        ("tabs", plain.replace(',', "\t").into()),
        ("pairs of tabs", format!("t\ttheta\tomega\ttau\n{}", body("\t\t")).into()),
        ("bars", plain.replace(',', " | ").into()),
        ("commas and spaces", plain.replace(',', ", ").into()),
        ("commas and tabs", plain.replace(',', ",\t").into()),
        ("aligned", aligned.into()),
        ("decimal commas", german.clone().into()),
        ("decimal commas and spaces", german.replace(';', " ").into()),
        ("decimal commas in quotes", quoted(&german, ';').into()),
        ("quotes", quoted(&plain, ',').into()),
        ("typographic minus", plain.replace('-', "−").into()),
        ("CRLF", plain.replace('\n', "\r\n").into()),
        ("CR", plain.replace('\n', "\r").into()),
        ("CRCRLF", plain.replace('\n', "\r\r\n").into()),
        ("no last line end", plain.trim_end().into()),
        ("zeros after a power cut", format!("{plain}\0\0\0\0").into()),
        ("trailing separators", plain.replace('\n', ",\n").into()),
        ("empty rows", plain.replace('\n', "\n,,,\n\n").into()),
        ("BOM", format!("\u{feff}{plain}").into()),
        ("UTF-16LE", utf16(&format!("\u{feff}{degrees}"), u16::to_le_bytes)),
        ("UTF-16BE", utf16(&format!("\u{feff}{degrees}"), u16::to_be_bytes)),
        ("a dash for a unit that the name has", degrees.replacen('\n', "\ns,-,-,-\n", 1).into()),
        ("Windows-1252", degrees.chars().map(|c| c as u8).collect()),
    ];
    assert_all_read(cases.into_iter().map(|(name, bytes)| (name, bytes, "")).collect());
}

#[test]
fn headers_titles_and_other_columns() {
    let headed =
        |header: &str, separator: &str| Vec::from(format!("{header}\n{}", body(separator)));
    let rows = |header: &str, row: fn(usize, String) -> String| {
        swing_with(header, ROWS, |k, cells| row(k, joined(&cells, ","))).into()
    };
    let across = |names: [&str; 4]| -> Vec<u8> {
        let channel = |c: usize| {
            swing_with(names[c], ROWS, |_, row| row[c].to_string()).trim_end().replace('\n', ",")
        };
        lines("", 4, channel).into()
    };
    let columns = "data.columns = ['t', 'theta', 'omega', 'tau']";
    assert_all_read(vec![
        ("titles", headed("Rig 7, left arm\nDate,2024-07-05\n\nt,theta,omega,tau", ","), ""),
        ("padded title", headed("Report,,,\n12,,,\nt,theta,omega,tau", ","), ""),
        ("sep line", headed("sep=;\nt;theta;omega;tau", ";"), ""),
        ("comments", headed("# 4, 5, 6, 7\nt,theta,omega,tau\n# starts at rest", ","), ""),
        ("behind #", headed("# made by the rig\n# t theta omega tau", " "), ""),
        ("behind %", headed("%t,theta,omega,tau", ","), ""),
        ("NumPy's header", headed("# t, theta, omega, tau", " "), ""),
        ("spaces in a header over commas", headed("# t theta omega tau", ","), ""),
        ("unit row", headed("t,theta,omega,tau\ns,rad,rad/s,Nm", ","), ""),
        ("units among spaces", headed("t (s) theta (rad) omega (rad/s) tau (N m)", " "), ""),
        ("case, space and units", headed(" Time [s], THETA (rad) ,Omega_rad_s,tau / Nm", ","), ""),
        (
            "long and short names",
            headed("Zeit,Winkel,Drehrate,Moment\nt,theta,omega,tau\n(s),(rad),(rad/s),(Nm)", ","),
            "",
        ),
        ("a rule", headed("t theta omega tau\n-- ----- ----- ---", " "), ""),
        ("wrapped name", headed("t,\"theta\n(rad)\",omega,tau", ","), ""),
        ("footer", format!("{}End of log\nMean,0,0,0\n", swing_csv(ROWS)).into(), ""),
        ("cut last row", format!("{}0.8,0.99", swing_csv(ROWS)).into(), ""),
        ("pandas index", rows(",t,theta,omega,tau\n", |k, row| format!("{k},{row}")), ""),
        ("R's row names", rows("t,theta,omega,tau\n", |k, row| format!("\"{}\",{row}", k + 1)), ""),
        (
            "text columns",
            rows("mode,t,theta,omega,tau,note\n", |_, row| format!("on,{row},\"a, \"\"b\"\"\nc\"")),
            "",
        ),
        (
            "header again",
            rows("t,theta,omega,tau\n", |k, row| {
                if k == 9 { format!("t,theta,omega,tau\n{row}") } else { row }
            }),
            "",
        ),
        ("no header", body(",").into(), columns),
        ("numbered header", headed("0,1,2,3", ","), columns),
        (
            "renamed",
            headed("t,q,theta,tau", ","),
            "data.rename = { q = 'theta', theta = 'omega', other = 'tau' }",
        ),
        ("channels in rows", across(["t,", "theta,", "omega,", "tau,"]), ""),
        ("stated rows", across([""; 4]), &format!("{columns}\ndata.transpose = true")),
        (
            "stated layout",
            headed("1:2:3:4\nt:theta:omega:tau", ":"),
            "data.separator = ':'\ndata.skip_lines = 1\ndata.header_lines = 1",
        ),
    ]);
}

#[test]
fn motion_capture_headers_give_names_units_and_rate() {
    let vicon = lines(
        "Trajectories\n200\n,,arm:tip,,,arm:base,,\nFrame,Sub Frame,X,Y,Z,X,Y,Z\n,,mm,mm,mm,mm,mm,mm\n",
        30,
        |k| format!("{},0,{k},2,3,4,5,6", k + 1),
    );
    let (_, dataset) =
        fit(&vicon, "state = [{ kind = 'prismatic', position = ['arm:tip.X'] }]").unwrap();
    assert_eq!((dataset.step, dataset.runs[0].state(4)[0]), (0.005, 0.004));
    let header = "Format Version,1.23,Length Units,Millimeters\n\n,Type,Rigid Body,Rigid Body,Rigid Body,Rigid Body\n,Name,a,a,b,b\n\
                  ,ID,F1,F1,F2,F2\n,,Rotation,Position,Rotation,Position\nFrame,Time (Seconds),X,X,X,X\n";
    let motive = summary(lines(header, 30, |k| format!("{k},{},1,2,3,4", k as f64 / 100.0)));
    assert_eq!(
        motive.columns[1..],
        ["Time (Seconds)", "a.Rotation.X", "a.Position.X", "b.Rotation.X", "b.Position.X"]
    );
    assert_eq!(motive.signals[2].unit.as_deref(), Some("Millimeters"));
    let labview = "LabVIEW Measurement\t\n***End_of_Header***\t\nSamples\t30\t30\t\nDelta_X\t0,004\t0,004\t\n***End_of_Header***\t\t\t\nX_Value\ta\tb\tComment\n";
    let labview = summary(lines(labview, 30, |k| format!("\t{k},5\t1,25")));
    assert_eq!(
        (labview.rows, labview.period_s, labview.signals[1].max),
        (30, Some(0.004), Some(29.5))
    );
}

#[test]
fn a_log_of_many_blocks_keeps_its_rows_labels_and_line_numbers() {
    let text = lines("run,stamp,theta,omega,tau,note\r\n", 60_000, |k| {
        let (stamp, [theta, omega, _]) =
            (1_700_000_000_000_000_123 + k as u64 * 20_000_000, swing(k as f64 / 50.0));
        format!("r{},{stamp},{theta},{omega},{k},\"two\r\nlines\"\r", k / 25_000)
    });
    let dataset = pendulum(&text, "").unwrap();
    let runs: Vec<_> =
        dataset.runs.iter().map(|run| (run.label(), run.len(), run.ports(7)[0])).collect();
    assert_eq!(runs, [("r0", 25_000, 7.0), ("r1", 25_000, 25_007.0), ("r2", 10_000, 50_007.0)]);
    assert_has(
        refusal(pendulum(text.replace(",59000,", ",x,"), "")),
        &["line 118002", "\"tau\"", "\"x\""],
    );
}

#[test]
fn the_summary_counts_what_is_wrong() {
    let text = swing_with("t;theta;omega;gain;mode\n", 200, |k, [t, theta, omega, _]| {
        let (t, theta) = (t + if k >= 100 { 1.0 } else { 0.0 }, if k == 50 { 9.0 } else { theta });
        let omega = if k == 7 { String::new() } else { omega.to_string() };
        format!("{t};{theta};{omega};2;on")
    });
    let found = summary(text);
    assert_eq!((found.rows, found.runs, found.gaps, found.period_s), (200, 1, 1, Some(0.02)));
    assert_eq!(
        (found.signals[0].spikes, found.signals[1].blank, found.signals[3].text),
        (1, 1, 200)
    );
    assert_eq!(found.constant_columns, ["gain"]);
    assert_has(found.to_string(), &["separator     ;", "time_unit     s", "1 spike", "50 Hz"]);
}

#[test]
fn written_logs_read_back_exactly_and_keep_text_as_text() {
    let text = swing_with("run,t,theta,omega,tau\n", 60, |k, row| {
        format!("{},{}", ["=1+1", "-2"][k / 30], joined(&row, ","))
    });
    let first = pendulum(text, "").unwrap();
    let folder = tempfile::tempdir().unwrap();
    for (name, label) in [("log.csv", "'=1+1"), ("log.parquet", "=1+1")] {
        write_log(folder.path().join(name), &first.system, &first.runs).unwrap();
        let (_, again) =
            fit_in(folder.path(), &format!("data.train = ['{name}']\n{PENDULUM}")).unwrap();
        assert_eq!([again.runs[0].label(), again.runs[1].label()], [label, "-2"]);
        assert_eq!(differs_from_swing(Ok(again), 60, 0.0), None);
    }
    for risky in ["=A1", "+x", "-x", "@SUM(A1)", "\t=1", " =1", "-1+1"] {
        assert_eq!(csv_text(risky), format!("'{risky}"));
    }
    for plain in ["run 1", "-1.5e3", "q[0]", "a=b", ""] {
        assert_eq!(csv_text(plain), plain);
    }
}

#[test]
fn writing_a_log_replaces_the_old_file_and_never_writes_into_it() {
    let dataset = pendulum(swing_csv(9), "").unwrap();
    let (folder, log) = saved("old");
    let old = folder.path().join("old.csv");
    std::fs::hard_link(&log.path, &old).unwrap();
    write_log(&log.path, &dataset.system, &dataset.runs).unwrap();
    assert_eq!(std::fs::read_to_string(old).unwrap(), "old");
    assert_eq!(std::fs::read_to_string(log.path).unwrap().lines().count(), 10);
}

#[test]
fn many_short_rows_are_padded_with_a_warning() {
    let text = swing_with("t,theta,omega,tau\n", 80, |k, row| {
        joined(&row[..if k % 10 == 5 { 3 } else { 4 }], ",")
    });
    assert_has(pendulum(text, "").unwrap().warnings.join("\n"), &["line 7", "too few cells"]);
}
