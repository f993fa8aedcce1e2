-- Lets the runs that have already failed be found by their action's name as pages show it, with spaces for underscores.
UPDATE run_text SET text = text || replace(text, '_', ' ')
WHERE run_id IN (SELECT run_id FROM runs WHERE status <> 'Succeeded' AND strpos(failed_action, '_') > 0);
