-- Lets the runs that have already failed be found by their action's name as pages show it, with spaces for underscores.
CREATE TEMPORARY TABLE renamed AS SELECT run_id FROM runs WHERE status <> 'Succeeded' AND instr(failed_action, '_') > 0;

UPDATE run_text SET text = text || replace(text, '_', ' ') WHERE run_id IN renamed;

INSERT OR REPLACE INTO run_search (rowid, text, facets)
SELECT run_id, text,
       'W' || char(0x10000 + workflow_id % 0x100000) || 'WV' || char(0x10000 + version_id % 0x100000) || 'V'
       || substr(status, 1, 3)
FROM renamed CROSS JOIN run_text USING (run_id) CROSS JOIN runs USING (run_id);

DROP TABLE renamed;
