-- The latest progress of each job that has reported any. It is not in _running, whose row the handler's own
-- transaction may hold.
create table evenkeel._progress (
    job_id bigint primary key,
    claim bigint not null,
    progress json not null
) with (fillfactor = 70);
