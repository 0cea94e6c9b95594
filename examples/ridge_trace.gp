set terminal pngcairo size 1100,460 font "sans,11" noenhanced
set output "ridge_trace.png"
set border 3
set tics nomirror
colors = "#0072b2 #e69f00 #009e73 #d55e00 #cc79a7 #56b4e9 #000000 #999999 #8c510a #7b3294"
set multiplot layout 1,2
set logscale x
set format x "%.0e"
set xtics 1e-4, 1000
set autoscale xfix
set xlabel "lambda"
set title "Standardised coefficients on diabetes"
plot for [j = 3:12] "ridge_trace.dat" using 1:j with lines lw 2 lc rgb word(colors, j - 2) title columnhead
set title "Leave-one-out mean squared error"
plot "ridge_trace.dat" using 1:2 skip 1 with linespoints pt 7 lc "#0072b2" notitle
unset multiplot
