-- The error of every failed attempt, for as long as its job is kept.
create or replace view evenkeel.failures as
select job_id, attempt, failed_at, error from evenkeel._failure;
