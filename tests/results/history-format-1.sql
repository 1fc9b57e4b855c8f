-- A history as format 1 has it. Every later release must still open this; never edit it.
PRAGMA application_id = 1953260136;
PRAGMA user_version = 1;
CREATE TABLE results (position INTEGER PRIMARY KEY, uid TEXT NOT NULL UNIQUE,
  saved_at TEXT NOT NULL, label TEXT NOT NULL, id TEXT NOT NULL, document TEXT NOT NULL);
CREATE INDEX results_by_label ON results (label, saved_at);
INSERT INTO results VALUES (1, 'a1', '2026-01-31T23:59:59Z', 'v1', 'matmul/input_id:n=8',
  '{"schema":1,"id":"matmul/input_id:n=8","dtype":"f32","label":"v1","uid":"a1",
    "saved_at":"2026-01-31T23:59:59Z","git_commit":null,"flags":["matmul.tl"],"backends":[
    {"name":"cpu","device":"Test CPU","execution":{"median_ms":2.0,"times_ms":[2.0]}},
    {"name":"cuda","device":"Test GPU","execution":{"median_ms":0.5,"times_ms":[0.5]}}]}');
INSERT INTO results VALUES (2, 'a2', '2026-02-01T08:30:00Z', 'v2', 'copy/input_id:n=8',
  '{"schema":1,"id":"copy/input_id:n=8","dtype":"f32","label":"v2","uid":"a2",
    "saved_at":"2026-02-01T08:30:00Z","git_commit":null,"flags":["copy.tl"],"backends":[
    {"name":"cpu","device":"Test CPU","execution":{"median_ms":1.0,"times_ms":[1.0]}}]}');
