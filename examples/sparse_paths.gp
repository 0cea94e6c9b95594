set terminal pngcairo size 1100,480 font "sans,11" noenhanced
set output "sparse_paths.png"
set border 3
set tics nomirror
colors = "#0072b2 #e69f00 #009e73 #d55e00 #cc79a7 #56b4e9 #000000 #999999 #8c510a #7b3294"
set multiplot layout 1,2
set xlabel "sum of |standardised coefficients|"
set xrange [0:165]
set yrange [-40:40]
set key bottom left maxrows 5 samplen 2
set title "Forward stagewise on diabetes"
plot for [j = 2:11] "sparse_paths.dat" index 0 using 1:j with lines lw 2 lc rgb word(colors, j - 1) title columnhead
set title "Lasso"
plot for [j = 2:11] "sparse_paths.dat" index 1 using 1:j with lines lw 2 lc rgb word(colors, j - 1) title columnhead
unset multiplot
