-- The rows of _failure, each with its error wherever that is stored.
create or replace view evenkeel._failed_attempt as
select f.job_id, f.claim, f.attempt, f.failed_at,
    coalesce(f.error, (select e.error from evenkeel._error e where e.hash = f.error_hash limit 1)) as error
from evenkeel._failure f;

-- The error of every failed attempt, for as long as its job is kept.
create or replace view evenkeel.failures as
select job_id, attempt, failed_at, error from evenkeel._failed_attempt;
