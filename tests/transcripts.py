"""Write timed talk in each format, without the libraries that read it."""

import csv
import io
import json
from html import escape


def eaf(tiers):
    """`tiers` maps a name to its (start, end, text) spans. A name may be (name, participant)."""
    slots, body = [], []
    for key, spans in tiers.items():
        name, participant = key if isinstance(key, tuple) else (key, "")
        body.append(f'<TIER TIER_ID="{escape(name)}" PARTICIPANT="{escape(participant)}">')
        for start, end, text in spans:
            n = len(slots)
            slots += [round(1000 * start), round(1000 * end)]
            refs = f'ANNOTATION_ID="a{n}" TIME_SLOT_REF1="ts{n}" TIME_SLOT_REF2="ts{n + 1}"'
            value = f"<ANNOTATION_VALUE>{escape(text)}</ANNOTATION_VALUE>"
            body.append(f"<ANNOTATION><ALIGNABLE_ANNOTATION {refs}>{value}</ALIGNABLE_ANNOTATION>")
            body.append("</ANNOTATION>")
        body.append("</TIER>")
    order = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{n}" TIME_VALUE="{t}"/>' for n, t in enumerate(slots)
    )
    parts = ["<ANNOTATION_DOCUMENT>", f"<TIME_ORDER>{order}</TIME_ORDER>", *body]
    return "\n".join([*parts, "</ANNOTATION_DOCUMENT>"])


def dependent(document, name, parent, children):
    """Add a tier of (id, parent's id, text) to ELAN's XML. The nth span so far has the id a{2n}."""
    parts, last = [f'<TIER TIER_ID="{name}" PARENT_REF="{parent}">'], {}
    for own, above, text in children:
        after = f' PREVIOUS_ANNOTATION="{last[above]}"' if above in last else ""
        parts.append(
            f'<ANNOTATION><REF_ANNOTATION ANNOTATION_ID="{own}" ANNOTATION_REF="{above}"{after}>'
            f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION></ANNOTATION>"
        )
        last[above] = own
    return document.replace("</ANNOTATION_DOC", "".join(parts) + "</TIER></ANNOTATION_DOC")


def textgrid(tiers, short=False):
    def line(name, value):
        value = '"{}"'.format(value.replace('"', '""')) if isinstance(value, str) else value
        return [f"{value}" if short else f"    {name} = {value} "]

    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += [*line("xmin", 0), *line("xmax", 9999), "<exists>" if short else "tiers? <exists> "]
    lines += [*line("size", len(tiers)), *["item []: "] * (not short)]
    for number, (name, spans) in enumerate(tiers.items(), 1):
        lines += [f"item [{number}]:"] * (not short) + line("class", "IntervalTier")
        lines += line("name", name) + line("xmin", 0) + line("xmax", 9999)
        lines += line("intervals: size", len(spans))
        for place, (start, end, text) in enumerate(spans, 1):
            lines += [f"intervals [{place}]:"] * (not short)
            lines += line("xmin", start) + line("xmax", end) + line("text", text)
    return "\n".join(lines) + "\n"


def clock(time, comma="."):
    return f"{int(time // 3600):02}:{int(time // 60 % 60):02}:{time % 60:06.3f}".replace(".", comma)


def _tiers(turns):
    return {name: [turn[1:] for turn in turns if turn[0] == name] for name, *_ in turns}


def _table(turns, delimiter):
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(
        [("speaker", "start", "end", "text"), *sorted(turns)]
    )
    return file.getvalue()


def _cues(turns, comma, payload):
    return "".join(
        f"{n}\n{clock(start, comma)} --> {clock(end, comma)}\n{payload(who, text)}\n\n"
        for n, (who, start, end, text) in enumerate(turns, 1)
    )


# Each takes (speaker, start, end, text) turns.
WRITERS = {
    "talk.eaf": lambda turns: eaf(_tiers(turns)),
    "talk.TextGrid": lambda turns: textgrid(_tiers(turns)),
    "short.TextGrid": lambda turns: textgrid(_tiers(turns), short=True),
    "talk.vtt": lambda t: "WEBVTT\n\n" + _cues(t, ".", lambda who, s: f"<v {who}>{escape(s)}</v>"),
    "named.vtt": lambda t: "WEBVTT\n\n" + _cues(t, ".", lambda who, s: f"{who}: {escape(s)}"),
    "talk.srt": lambda turns: _cues(turns, ",", lambda who, text: f"[{who}]: <i>{text}</i>"),
    "talk.json": lambda turns: json.dumps(
        {
            "segments": [
                dict(zip(("speaker", "start", "end", "text"), t, strict=True)) for t in turns
            ]
        },
        indent=1,
    ),
    "talk.csv": lambda turns: _table(turns, ","),
    "talk.tsv": lambda turns: _table(turns, "\t"),
    "talk.txt": lambda t: "".join(f"[{clock(a)} --> {clock(b)}] {w}: {s}\n" for w, a, b, s in t),
}
