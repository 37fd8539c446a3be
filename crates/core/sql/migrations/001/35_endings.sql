-- A handler's own transaction has completed this running job, which ends as succeeded however its attempt does.
-- It is not a column of _running, because an update there would hold up a cancel, and fail at REPEATABLE READ
-- after one. The row is deleted with the running row.
create table evenkeel._completion (
    job_id bigint not null,
    claim bigint not null,
    output json,
    primary key (job_id, claim)
);
