-- `kglake example` makes shop.duckdb from this script. All rows are made up.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR NOT NULL, email VARCHAR NOT NULL, country VARCHAR);
CREATE TABLE suppliers (id INTEGER PRIMARY KEY, company VARCHAR, lead_days INTEGER);
CREATE TABLE products (
  id INTEGER PRIMARY KEY, title VARCHAR, price DECIMAL(10, 2), supplier_id INTEGER REFERENCES suppliers (id)
);
CREATE TABLE stock (product_id INTEGER REFERENCES products (id), depot VARCHAR, on_hand INTEGER);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), placed DATE, total DECIMAL(10, 2)
);
CREATE TABLE order_lines (
  order_id INTEGER REFERENCES orders (id), product_id INTEGER REFERENCES products (id), quantity INTEGER
);
CREATE TABLE payments (order_id INTEGER REFERENCES orders (id), method VARCHAR, amount DECIMAL(10, 2));
CREATE TABLE shipments (order_id INTEGER REFERENCES orders (id), carrier VARCHAR, shipped DATE, delivered DATE);
CREATE TABLE support_tickets (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id), subject VARCHAR);
CREATE TABLE employees (id INTEGER PRIMARY KEY, name VARCHAR, team VARCHAR, hired DATE);

COMMENT ON TABLE customers IS 'One row for each person with an account.';
COMMENT ON COLUMN customers.email IS 'Where receipts go';
COMMENT ON TABLE suppliers IS 'The companies that the shop buys its products from.';
COMMENT ON TABLE products IS 'What the shop sells, at today''s prices.';
COMMENT ON TABLE stock IS 'How many of each product lie in each depot.';
COMMENT ON TABLE orders IS 'One row for each purchase.';
COMMENT ON COLUMN orders.total IS 'In euros, before tax';
COMMENT ON TABLE order_lines IS 'The products in each order.';
COMMENT ON TABLE payments IS 'How each order was paid.';
COMMENT ON TABLE shipments IS 'When each parcel left and arrived.';
COMMENT ON TABLE support_tickets IS 'Questions and complaints from customers.';
COMMENT ON TABLE employees IS 'The people who work for the shop.';

INSERT INTO customers
SELECT n, 'Customer ' || n, 'customer' || n || '@example.org', ['DE', 'FR', 'NL'][n % 3 + 1] FROM range(1, 41) AS r(n);
INSERT INTO suppliers VALUES (1, 'Kitchen supplier', 14), (2, 'Garden supplier', 30);
INSERT INTO products VALUES (1, 'Teapot', 19.90, 1), (2, 'Mug', 5.00, 1), (3, 'Spade', 42.50, 2), (4, 'Seeds', 2.20, 2);
INSERT INTO stock SELECT id, depot, id * 35 FROM products, (VALUES ('North'), ('South')) AS d(depot);
INSERT INTO orders
SELECT n, n * 7 % 40 + 1, DATE '2024-01-01' + (n // 2)::INTEGER, price * (n % 3 + 1)
FROM range(1, 121) AS r(n) JOIN products ON id = n % 4 + 1;
INSERT INTO order_lines SELECT id, id % 4 + 1, id % 3 + 1 FROM orders;
INSERT INTO payments SELECT id, ['card', 'invoice', 'voucher'][id % 3 + 1], total FROM orders;
INSERT INTO shipments SELECT id, ['Post', 'Courier'][id % 2 + 1], placed + 1, placed + 2 + id % 3 FROM orders;
INSERT INTO support_tickets SELECT id, id, ['Late parcel', 'Broken item', 'Refund'][id % 3 + 1] FROM customers WHERE id < 10;
INSERT INTO employees SELECT n, 'Employee ' || n, ['Support', 'Depot'][n % 2 + 1], DATE '2023-05-01' FROM range(1, 7) AS r(n);
