CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL, email VARCHAR NOT NULL, country VARCHAR);
COMMENT ON COLUMN customers.email IS 'Where receipts go';
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), total DECIMAL(10, 2));

INSERT INTO customers VALUES (1, 'Customer 1', 'one@example.org', 'DE'), (2, 'Customer 2', 'two@example.org', 'FR');
INSERT INTO orders VALUES (1, 1, 19.90), (2, 1, 5.00), (3, 2, 42.50);
