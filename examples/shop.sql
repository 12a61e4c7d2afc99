-- The shop's nightly job. `kglake import sql` reads lineage from it, and runs nothing.
CREATE TABLE mart.buyers AS
SELECT c.customer_id, lower(c.email) AS email, c.city, sum(o.quantity) AS items
FROM raw.customers AS c JOIN raw.orders AS o ON o.customer_id = c.customer_id
GROUP BY c.customer_id, c.email, c.city;

CREATE VIEW mart.newsletter AS
SELECT email AS recipient, city FROM mart.buyers WHERE items > 1;

CREATE TABLE mart.cities AS
SELECT city, sum(items) AS items FROM mart.buyers GROUP BY city;
