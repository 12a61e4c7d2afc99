"""General subjects, each with narrower ones, for the labels of topics whose tables have no word in common."""

_LINES = """
agriculture: crops, livestock, farms, soil, harvests, fisheries, land use
business: companies, sales, marketing, advertising, brands, retail, suppliers, contracts
crime: police, courts, prisons, violence, homicide, fraud, law
culture: films, music, books, television, art, celebrities, language, religion
customers: customer accounts, customer support, subscriptions, orders, loyalty
economy: economic growth, prices, inflation, trade, industry, manufacturing, consumption
education: schools, students, universities, exams, teachers, literacy
energy: electricity, fuel, oil, renewable energy, mining
environment: pollution, emissions, climate, weather, water, waste, forests, disasters, oceans
finance: banking, loans, stock markets, investment, insurance, accounting, payments, invoices
food: nutrition, diet, drinks, restaurants, hunger
geography: countries, cities, regions, maps, addresses
government: public spending, taxes, budgets, regulation, development aid, public services
health: diseases, hospitals, health care, mortality, medicine, drugs, mental health, clinical trials, smoking, cancer
history: war, military, colonies, archaeology
housing: house prices, rents, buildings, construction, real estate
media: news, social media, newspapers, emails
nature: animals, birds, fish, insects, plants, species, wildlife, biodiversity
politics: elections, polls, voting, parliament, presidents, political parties, democracy, public opinion
population: births, census, migration, families, marriage, life expectancy, children
products: inventory, product catalog, warehouses, shipping, logistics
science: physics, chemistry, astronomy, geology, genetics, biology, psychology, mathematics
society: poverty, inequality, gender, human rights, welfare, discrimination
sports: football, basketball, baseball, athletics, tournaments, golf, games
technology: internet, software, computers, telecommunications, sensors, web traffic, server logs
transport: cars, traffic, aviation, railways, accidents, travel, tourism
work: employment, unemployment, wages, income, employees, occupations
"""
NARROWER = {
    broad: tuple(rest.split(", ")) for broad, _, rest in (line.partition(": ") for line in _LINES.strip().split("\n"))
}
HEADINGS = tuple(each for broad, narrower in NARROWER.items() for each in (broad, *narrower))
