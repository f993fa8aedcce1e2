-- What the operator corrected for a resubmit, in the engine's own format.
ALTER TABLE runs ADD COLUMN resubmit_corrections TEXT;
-- The run was dismissed before it was resubmitted. The disposition's author, time and note are then the dismissal's.
ALTER TABLE runs ADD COLUMN was_dismissed BOOLEAN NOT NULL DEFAULT false;
-- The signal also goes to each child run that its run starts before acting on it.
ALTER TABLE signals ADD COLUMN cascades BOOLEAN NOT NULL DEFAULT false;
